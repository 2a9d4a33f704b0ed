// The pauses between tries, which double up to a limit.
#pragma once

#include <algorithm>
#include <utility>

#include <gyre/core/context.hpp>

#include "core/random.hpp"

namespace gyre {

class Backoff {
 public:
  constexpr Backoff(Duration first, Duration longest)
      : first_(first), longest_(longest), next_(first) {}

  Step<> pause() { return sleep(advance()); }

  /// Up to twice as long, so that clients which failed together do not come back together.
  Step<> pause_with_jitter() {
    const Duration least = advance();
    return sleep(least + Duration(draw_random() % least.count()));
  }

  bool is_at_longest() const { return next_ == longest_; }
  void reset() { next_ = first_; }

 private:
  Duration advance() { return std::exchange(next_, std::min(2 * next_, longest_)); }

  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace gyre
