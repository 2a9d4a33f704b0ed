#include "load/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bench {
namespace {

constexpr Seconds patience{10};

Seconds due_time(const Phase& phase, Seconds now, std::size_t sent) {
  return phase.rate > 0 ? Seconds(static_cast<double>(sent) / phase.rate) : now;
}

// At a fixed rate every request that falls due is sent, however late, so none goes unmeasured.
bool has_more_to_send(const Phase& phase, Seconds now, std::size_t sent) {
  return sent < phase.requests && due_time(phase, now, sent) < phase.duration;
}

}  // namespace

Driver::Driver(Conversation& conversation, std::size_t connections) {
  for (std::size_t count = 0; count < connections; ++count) {
    free_.push_back(&connections_.emplace_back(conversation));
  }
}

Outcome Driver::run(const Phase& phase) {
  Outcome outcome;
  const double batches = phase.rate * phase.duration.count() / static_cast<double>(phase.depth);
  outcome.latencies.reserve(std::lround(batches) + 1);
  const Clock::time_point start = Clock::now();

  // Sending for all and then receiving for all gives the server its work in bursts, so that it
  // is measured serving rather than falling asleep and waking.
  while (!busy_.empty() || has_more_to_send(phase, outcome.elapsed, outcome.requests)) {
    if (outcome.elapsed > phase.duration + patience) {
      throw std::runtime_error(fmt::format("{} connections were still waiting {} s after the end",
                                           busy_.size(), patience.count()));
    }
    begin_batches(phase, outcome.elapsed, outcome);
    std::erase_if(busy_, [&](const Batch& batch) {
      if (!batch.connection->advance()) {
        return false;
      }
      if (phase.rate > 0 && batch.connection->is_timed()) {
        outcome.latencies.push_back(Clock::now() - start - batch.due);
      }
      free_.push_back(batch.connection);
      return true;
    });
    outcome.elapsed = Clock::now() - start;
  }
  return outcome;
}

void Driver::begin_batches(const Phase& phase, Seconds now, Outcome& outcome) {
  while (!free_.empty() && busy_.size() < phase.busy_connections &&
         has_more_to_send(phase, now, outcome.requests)) {
    const Seconds due = due_time(phase, now, outcome.requests);
    if (due > now) {
      return;
    }
    const std::size_t count = std::min(phase.depth, phase.requests - outcome.requests);
    busy_.push_back({free_.front(), due});
    free_.pop_front();
    busy_.back().connection->begin(count);
    outcome.requests += count;
  }
}

void Driver::check_quiet() {
  for (Connection& connection : connections_) {
    connection.check_quiet();
  }
}

}  // namespace bench
