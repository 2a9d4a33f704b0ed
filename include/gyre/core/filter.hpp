// A stage that turns bytes into bytes, between a socket and what reads it: TLS, for one. It does no
// I/O. Any of its calls may throw an Error, which ends the connection.
#pragma once

#include <cstddef>
#include <string_view>

#include <gyre/core/buffer.hpp>

namespace gyre {

class Filter {
 public:
  virtual ~Filter() = default;

  /// Takes what it can use off the front of `input`, and appends the result to `plain`. It is
  /// called again while it makes progress, even with no input, so it should stop after about 64
  /// KiB. What it has to say to the peer itself goes to `wire`.
  virtual void decode(std::string_view& input, Buffer& plain, Buffer& wire) = 0;

  /// Consumes what it can of `plain`. It is called in each turn that has output or input.
  virtual void encode(Buffer& plain, Buffer& wire) = 0;

  /// Nothing more will be encoded.
  virtual void end_output(Buffer& /*wire*/) {}

  /// False during a handshake.
  virtual bool is_established() const { return true; }

  enum class Ending {
    unmarked,  ///< It has no mark for the end of its input.
    awaited,   ///< It has one, which has not come.
    seen,
  };
  virtual Ending ending() const { return Ending::unmarked; }
};

}  // namespace gyre
