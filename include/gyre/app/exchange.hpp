// One request and its reply, as a Cmd sees them whatever the protocol. A Binding implements it.
#pragma once

#include <string_view>

#include <gyre/reflect/type.hpp>

namespace gyre {

class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Fills a default-constructed object from the request. Throws an Error that names the field.
  virtual void read_input(const reflect::Type& type, void* object) = 0;

  virtual void reply_value(const reflect::Type& type, const void* value) = 0;
  virtual void reply_text(std::string_view text) = 0;
  /// The Cmd returned `void`.
  virtual void reply_done() = 0;
  /// The Cmd returned an empty `optional`.
  virtual void reply_absent() = 0;
};

/// What a Cmd's parameters ask of the request, beyond the input struct.
enum Needs : unsigned {
  /// Of a guard: it lets a request through only with a Bearer token.
  needs_bearer_token = 1U << 16,
  needs_head = 1U << 0,
  needs_body = 1U << 1,
  needs_reply_stream = 1U << 2,
  needs_body_stream = 1U << 8,
  /// Of a guard: it answers CORS preflights in place of the route.
  needs_preflight = 1U << 9,
};

/// A parameter type that a protocol supplies, such as `http::Request`. Its `family`, like a
/// ProtocolReply's, names the kind of Binding that it is for.
template <class T>
concept ProtocolParameter = requires(Exchange& exchange) {
  T::family;
  T::needs;
  T::from(exchange);
};

/// A result type that a protocol sends in its own way, such as `http::Response`.
template <class T>
concept ProtocolReply = requires(const T& reply, Exchange& exchange) { reply.send_to(exchange); };

}  // namespace gyre
