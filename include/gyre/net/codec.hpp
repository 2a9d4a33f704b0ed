// A protocol's syntax is a codec that does no I/O: bytes in, messages out. It can therefore be
// tested on strings, and one piece of code drives every protocol's input.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <gyre/core/loop.hpp>
#include <gyre/core/stream.hpp>

namespace gyre::net {

template <class Message>
struct Decoded {
  /// The bytes that the decoder is done with. It is shown the rest again.
  std::size_t used = 0;
  /// Null if more input is needed. It may point into the input, and lasts until the next call.
  const Message* message = nullptr;
};

/// Malformed input is a kind of message: it is routine, and the protocol has to answer it.
template <class Type>
concept Decoder = requires(Type decoder, std::span<char> bytes) {
  { decoder.decode(bytes) } -> std::same_as<Decoded<typename Type::Message>>;
};

/// The body of an `on_input`: hands over messages until the bytes run out, the handler pauses or
/// closes the stream, or the loop's budget is spent. Returns how many bytes were used.
template <Decoder Type, class Handler>
std::size_t pump(Stream& stream, Type& decoder, std::span<char> bytes, Handler handle) {
  std::size_t used = 0;
  while (used < bytes.size() && stream.wants_input()) {
    const auto decoded = decoder.decode(bytes.subspan(used));
    used += decoded.used;
    if (decoded.message == nullptr) {
      break;
    }
    handle(*decoded.message, bytes.size() - used);
    if (used < bytes.size() && stream.wants_input() && stream.loop().over_budget()) {
      stream.resume_input();
    }
  }
  return used;
}

}  // namespace gyre::net
