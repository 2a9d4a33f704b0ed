// Makes events durable: in their Ledgers, or first in JetStream.
#pragma once

#include <gyre/queue.hpp>

#include "ledger.hpp"
#include "options.hpp"

namespace collect {

/// Whole events, sorted by Ledger.
class Shipment {
 public:
  void add(const Event& event);
  std::size_t size() const { return size_; }

 private:
  friend class Intake;

  std::array<std::vector<Pack>, ledger_count> packs_;
  std::size_t size_ = 0;
};

class Intake {
 public:
  /// With JetStream, it also lists the Cmd that takes events from there to their Ledgers.
  static Intake set_up(gyre::App& app, const Options& options);

  /// Gives how many were repeats, if that is known yet. If it throws, some may have been stored.
  gyre::Step<std::optional<std::size_t>> store(Shipment shipment) const;

 private:
  gyre::Step<std::size_t> file(Shipment shipment) const;

  gyre::Sessions<Ledger> ledgers_;
  std::optional<gyre::Queue<Pack>> queue_;
};

}  // namespace collect
