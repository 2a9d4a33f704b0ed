// Keeps a set of connections busy. It has a core to itself, so it never sleeps: it asks each busy
// socket in turn, which spares it a readiness queue and the server the cost of waking it.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <limits>
#include <vector>

#include "load/connection.hpp"

namespace bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A phase stops sending at the first of its limits, then collects the replies that are due.
struct Phase {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  Seconds duration;
  std::size_t requests = unlimited;
  std::size_t busy_connections = unlimited;
  std::size_t depth = 1;  ///< Requests in a batch.
  double rate = 0;        ///< Requests a second; with none, each reply prompts the next request.
};

struct Outcome {
  std::size_t requests = 0;
  Seconds elapsed{};

  /// One for each timed batch, at a fixed rate only. Each runs from when the batch was due, so a
  /// server that stalls is charged for the requests that it kept from being sent.
  std::vector<Seconds> latencies;
};

class Driver {
 public:
  Driver(Conversation& conversation, std::size_t connections);

  /// Throws at the first wrong reply, or if any is still missing well after the phase's end.
  Outcome run(const Phase& phase);

  /// Throws unless every connection is as the last phase left it.
  void check_quiet();

 private:
  struct Batch {
    Connection* connection;
    Seconds due;
  };

  void begin_batches(const Phase& phase, Seconds now, Outcome& outcome);

  std::deque<Connection> connections_;
  std::deque<Connection*> free_;  // first in, first out, so that every connection gets its turn
  std::vector<Batch> busy_;
};

}  // namespace bench
