// Brings the Sessions of a move to rest, between workers or between nodes.
#pragma once

#include <gyre/core/context.hpp>
#include <gyre/core/loop.hpp>

namespace gyre::node {

class Settling {
 public:
  /// The range has been paused. Throws if its Sessions stay busy.
  template <class Host, class Range>
  Step<> until_quiet(Host& host, Range range) {
    const Loop& loop = Context::current().loop();
    const TimePoint start = loop.now();
    while (!host.is_quiet(range)) {
      if (loop.now() - start > patience_with_methods) {
        throw Error(Code::deadline_exceeded, "Sessions that have to move were still busy after " +
                                                 to_text(patience_with_methods));
      }
      if (loop.now() - start >
          (start < impatient_until_ ? patience_once_exhausted : patience_with_interleaved)) {
        impatient_until_ = loop.now() + patience_with_methods;
        host.cancel_interleaved(range);
      }
      co_await sleep(Duration(1));
    }
  }

 private:
  static constexpr Duration patience_with_interleaved = std::chrono::seconds(1);
  // Or else long polls would add a second to each of a command's many moves.
  static constexpr Duration patience_once_exhausted{100};
  static constexpr Duration patience_with_methods = std::chrono::seconds(5);

  TimePoint impatient_until_;
};

}  // namespace gyre::node
