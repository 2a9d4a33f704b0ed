// Requests that run in order on one connection: a lone statement, quick reads that share a round
// trip, or a transaction's. It runs in a context of its own, so a caller's cancellation never
// leaves a connection halfway through an exchange.
#pragma once

#include <deque>
#include <vector>

#include <gyre/net/pool.hpp>

#include "sql/driver.hpp"

namespace gyre::sql {

class Line final : public gyre::detail::Counted, private Timer {
 public:
  /// A pinned one keeps its connection until `release`. Any other ends when its queue is empty.
  static gyre::detail::Shared<Line> start(Engine& engine, bool is_pinned);

  void submit(const SharedRequest& request);
  void abandon(Request& request);
  void release();

  /// Whether another caller's request would still leave with the first.
  bool has_room() const;
  bool is_pinned() const { return is_pinned_; }

  /// How many transactions are open, one inside another.
  unsigned depth = 0;
  /// Whether its connection is closed at its end, since the session may hold something still.
  bool is_spoiled = false;

 private:
  enum class Phase { waiting, connecting, running, ended };

  Line(Engine& engine, bool is_pinned) : engine_(engine), is_pinned_(is_pinned) {}

  static Step<> serve(gyre::detail::Shared<Line> line);
  Step<> use(net::AnyPool::Lease& lease);
  void take_batch();
  void settle_batch(std::chrono::nanoseconds elapsed);
  void end(const gyre::Error& cause);
  void watch_if_unwanted();
  void on_timer() override;

  Engine& engine_;
  bool is_pinned_;
  Phase phase_ = Phase::waiting;
  Context* context_ = nullptr;
  std::deque<SharedRequest> queue_;
  std::vector<SharedRequest> batch_;
  WaitQueue idle_;
  /// Why nothing but a rollback may run.
  std::optional<gyre::Error> blight_;
};

}  // namespace gyre::sql
