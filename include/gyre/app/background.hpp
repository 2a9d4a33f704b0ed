// Work that goes on after the reply. It belongs to the worker, has no deadline, and is not
// cancelled with the request that started it. An exception that escapes it is logged.
#pragma once

#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/core/scope.hpp>

namespace gyre {

class Background {
 public:
  using IsHandle = void;

  /// Starts `callable(arguments...)`, and keeps both until it ends; capture values, not references.
  /// A worker that is stopping waits for it. Throws `overloaded` if 100,000 are running.
  template <class Callable, class... Arguments>
  void spawn(Callable callable, Arguments... arguments) const {
    adopt(detail::make_owning_step(std::move(callable), std::move(arguments)...), false);
  }

  /// The same, for work that never ends by itself: it is cancelled when the worker begins to stop.
  template <class Callable, class... Arguments>
  void spawn_daemon(Callable callable, Arguments... arguments) const {
    adopt(detail::make_owning_step(std::move(callable), std::move(arguments)...), true);
  }

  static Background inject(const Injection& injection);

 private:
  void adopt(Step<> step, bool is_daemon) const;

  Version* version_ = nullptr;
};

}  // namespace gyre
