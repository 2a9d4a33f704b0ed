// Calls that wait, in order, for a move of their Sessions to end.
#pragma once

#include <string>

#include <gyre/core/list.hpp>

#include "app/call.hpp"

namespace gyre {

class ParkedCalls {
 public:
  /// `bytes` counts what is parked, perhaps together with other such queues. It outlives this one.
  explicit ParkedCalls(std::size_t& bytes) : bytes_(bytes) {}
  ~ParkedCalls();

  bool empty() const { return calls_.empty(); }

  /// Whether a call may wait beside so many bytes of others. If not, it sets the failure.
  static bool has_room(std::size_t bytes, Outcome& failure);

  /// Returns null, and a failure, if too much is parked already.
  HeldCall* park(const Call& call, Outcome& failure);

  /// Moves all of `other` to the back.
  void splice(ParkedCalls& other) { calls_.splice(other.calls_); }

  /// Has each caller submit its call again, which may park it here once more.
  void retry_all();

 private:
  class Parked;

  std::size_t& bytes_;
  List<Parked> calls_;
};

}  // namespace gyre
