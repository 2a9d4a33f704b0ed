// Work that goes on after the reply. It belongs to the worker, has no deadline, and is not
// cancelled with the request that started it. An exception that escapes it is logged.
#pragma once

#include <string>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/app/role.hpp>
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

  /// Runs the Step of `callable()` in one worker of the cluster at a time, among those that make
  /// this call with this name. It is cancelled when that worker stops leading, and started in the
  /// next. If it ends by itself, it is started again after a second.
  template <class Callable>
  void lead(std::string name, Callable callable, Role role = Role::logic) const {
    lead_with(std::move(name), role, Erased(new Callable(std::move(callable))),
              [](void* kept) -> Step<> { return (*static_cast<Callable*>(kept))(); });
  }

  static Background inject(const Injection& injection);

 private:
  void adopt(Step<> step, bool is_daemon) const;
  void lead_with(std::string name, Role role, Erased callable, Step<> (*start)(void*)) const;

  Version* version_ = nullptr;
};

}  // namespace gyre
