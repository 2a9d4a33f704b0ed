#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>

namespace gyre {

Step<> detail::run_within(Duration limit, Frame& frame) {
  Scope scope;
  scope.borrow(frame, later(Context::current().loop().read_clock(), limit));
  co_await scope.join();
}

}  // namespace gyre
