// Makes events durable: in their Ledgers, or first in JetStream.
#pragma once

#include <gyre/queue.hpp>

#include "ledger.hpp"
#include "options.hpp"

namespace collect {

class Intake {
 public:
  /// With JetStream, it also lists the Cmd that takes events from there to their Ledgers.
  static Intake set_up(gyre::App& app, const Options& options);

  /// Gives how many were repeats, if that is known yet. If it throws, some may have been stored.
  gyre::Step<std::optional<std::size_t>> store(Events events) const;

 private:
  gyre::Step<std::size_t> file(Events events) const;

  gyre::Sessions<Ledger> ledgers_;
  std::optional<gyre::Queue<Events>> queue_;
};

}  // namespace collect
