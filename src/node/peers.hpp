// A worker's links to the others. Each listens on a socket in the run folder, and a link opens on
// the first call that needs it. A call to a worker that is down fails at once, and is not retried.
#pragma once

#include <memory>
#include <vector>

#include <gyre/core/acceptor.hpp>

#include "node/inbound_link.hpp"
#include "node/outbound_link.hpp"
#include "node/run_folder.hpp"
#include "node/slot_table.hpp"

namespace gyre::node {

class Peers final : public Transport {
 public:
  Peers(Loop& loop, const RunFolder& folder, SlotTable slots, unsigned self, SessionHost& sessions);
  ~Peers() override;

  bool is_local(Slot slot) const override { return slots_.owner_of(slot) == self_; }
  HeldCall* send(const Call& call, Outcome& failure) override;

 private:
  Loop& loop_;
  const RunFolder& folder_;
  SlotTable slots_;
  unsigned self_;
  Acceptor acceptor_;
  List<InboundLink> inbound_;
  std::vector<std::unique_ptr<OutboundLink>> outbound_;
};

}  // namespace gyre::node
