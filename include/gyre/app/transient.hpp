// A member of a Session that is no part of its state, such as an index of its Log. It starts as
// `T{}` whenever the object is made anew: at a load, a swap or a move, and after a durable method
// has failed. Its memory does not count towards `session_memory`.
#pragma once

#include <gyre/app/handle.hpp>
#include <gyre/core/shared.hpp>

namespace gyre {

template <class T>
class Transient {
 public:
  using IsHandle = void;

  T& operator*() const { return detail::injected(kept_ ? &kept_->value : nullptr, "Transient"); }
  T* operator->() const { return &**this; }

  static Transient inject(const Injection& /*injection*/) {
    Transient made;
    made.kept_ = detail::Shared<Kept>(new Kept);
    return made;
  }

 private:
  struct Kept final : detail::Counted {
    T value{};
  };

  detail::Shared<Kept> kept_;
};

}  // namespace gyre
