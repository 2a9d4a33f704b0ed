// Steps that wait, first come first served, for something that their owner will announce.
#pragma once

#include <gyre/core/context.hpp>

namespace gyre {

class WaitQueue {
 public:
  /// Joins the queue when it is made, and leaves when it is woken or destroyed. Await it.
  class Place : public Wait, public Link<Place> {
   public:
    explicit Place(WaitQueue& queue) { queue.places_.push_back(*this); }
  };

  bool empty() const { return places_.empty(); }

  void wake_all() {
    while (Place* place = places_.pop_front()) {
      place->wake();
    }
  }

 private:
  List<Place> places_;
};

}  // namespace gyre
