// Says when a descriptor is ready, for an owner that makes its own system calls.
#pragma once

#include <functional>

#include <gyre/core/io_handle.hpp>

namespace gyre {

class Watch final : public IoHandle {
 public:
  /// Destroying the watch must be the last thing that the handler does, if it does.
  using Handler = std::function<void(Readiness)>;

  Watch(Loop& loop, Descriptor descriptor, Handler handler)
      : IoHandle(loop, std::move(descriptor)), handler_(std::move(handler)) {}

  /// The handler is called once, when the descriptor is ready or has failed.
  void expect(Readiness readiness);

  using IoHandle::release_descriptor;

 private:
  void on_ready(Readiness readiness) override { handler_(readiness); }

  Handler handler_;
};

}  // namespace gyre
