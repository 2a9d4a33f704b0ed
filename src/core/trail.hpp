// The places that an exception has passed on its way out of a line of Steps. It is kept beside the
// exception, which may be of any type, and joins it when that becomes an Error.
#pragma once

#include <exception>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre {

struct Trail {
  void pass(std::source_location place);
  void add_to(Error& error) const;

  std::exception_ptr exception;
  /// The start of the Step that it was thrown in, if it was.
  std::source_location thrown_in = {};
  /// Innermost first.
  std::vector<std::source_location> awaits = {};
  std::size_t left_out = 0;
};

/// Those of a context's latest exceptions. One may be put by while a clean-up fails, and thrown
/// again.
class Trails {
 public:
  Trail* find(const std::exception_ptr& exception);
  /// It may be new.
  Trail& of(const std::exception_ptr& exception);

 private:
  std::vector<Trail> latest_;
};

/// Null unless the exception has lately left a Step of the running context, or of one
/// that is being told of its end.
const Trail* find_trail(const std::exception_ptr& exception);

/// Whether it is one of Gyre's own, which a user's stack leaves out.
bool is_framework_file(std::string_view path);

/// "Cart::add", from the whole signature.
std::string short_name(std::string signature);

/// "Cart::add at /src/cart.cpp:12".
std::string describe(std::source_location place);

}  // namespace gyre
