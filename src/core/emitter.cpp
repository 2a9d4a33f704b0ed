#include <vector>

#include <gyre/core/emitter.hpp>

namespace gyre {

void Subscription::unsubscribe() noexcept {
  if (const auto listener = std::exchange(listener_, {})) {
    listener->unlink();
  }
}

namespace detail {

Audience::~Audience() {
  while (Listener* listener = listeners_.pop_front()) {
    listener->on_emitter_destroyed();
  }
}

Subscription Audience::add(Listener* owned, bool is_once) {
  owned->is_once = is_once;
  listeners_.push_back(*owned);
  return Subscription(owned);
}

// Any listener may change the list or destroy it, so the calls are made from a copy, which also
// keeps a listener alive while it unsubscribes itself.
void Audience::tell(const void* event) {
  std::vector<Shared<Listener>> present;
  for (Listener& listener : listeners_) {
    present.emplace_back(&listener);
  }
  for (const Shared<Listener>& listener : present) {
    if (listener->is_linked()) {
      if (listener->is_once) {
        listener->unlink();
      }
      listener->hear(event);
    }
  }
}

}  // namespace detail
}  // namespace gyre
