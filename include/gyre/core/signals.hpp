// Turns signals into ordinary events of a loop. They are blocked in the calling thread, and stay
// blocked; make this before any other thread starts, so that those inherit the mask.
#pragma once

#include <functional>
#include <initializer_list>

#include <gyre/core/watch.hpp>

namespace gyre {

class Signals {
 public:
  /// The handler must not destroy this object.
  Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int number)> handler);

 private:
  void read_signals();

  std::function<void(int)> handler_;
  Watch watch_;
};

}  // namespace gyre
