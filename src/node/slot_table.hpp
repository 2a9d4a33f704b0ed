// Which worker owns each slot.
#pragma once

#include <cstdint>

#include "app/slot.hpp"

namespace gyre::node {

/// The slots are dealt out in equal, consecutive ranges.
class SlotTable {
 public:
  explicit SlotTable(unsigned worker_count) : worker_count_(worker_count) {}

  unsigned worker_count() const { return worker_count_; }
  unsigned owner_of(Slot slot) const { return slot * worker_count_ / slot_count; }

 private:
  unsigned worker_count_;
};

}  // namespace gyre::node
