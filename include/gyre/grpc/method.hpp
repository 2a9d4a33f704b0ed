// What the protoc plugin says about each method of a service. Gyre itself sees messages only as
// bytes, so the protobuf runtime is the module's own affair.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gyre::grpc {

enum class Kind { unary, client_stream, server_stream, two_way };

constexpr bool streams_requests(Kind kind) {
  return kind == Kind::client_stream || kind == Kind::two_way;
}

constexpr bool streams_replies(Kind kind) {
  return kind == Kind::server_stream || kind == Kind::two_way;
}

struct MethodInfo {
  /// "/package.Service/Method".
  std::string_view path;
  /// Whether the .proto gives it an idempotency_level.
  bool is_safe;
  /// A serialised FileDescriptorSet that has its file and all that this imports.
  const std::string_view* schema;
};

template <class RequestType, class ReplyType, Kind ItsKind>
struct Method : MethodInfo {
  using Request = RequestType;
  using Reply = ReplyType;
  static constexpr Kind kind = ItsKind;
};

namespace detail {

/// A message to be serialised, for immediate use.
struct Outgoing {
  const void* message;
  std::size_t size;
  void (*write)(const void* message, char* out);
};

/// A message to be filled.
struct Incoming {
  void* message;
  bool (*parse)(void* message, std::string_view bytes);
};

template <class Message>
Outgoing outgoing(const Message& message) {
  return {&message, message.ByteSizeLong(), [](const void* erased, char* out) {
            static_cast<const Message*>(erased)->SerializeWithCachedSizesToArray(
                reinterpret_cast<std::uint8_t*>(out));
          }};
}

template <class Message>
Incoming incoming(Message& message) {
  return {&message, [](void* erased, std::string_view bytes) {
            return static_cast<Message*>(erased)->ParseFromArray(bytes.data(),
                                                                 static_cast<int>(bytes.size()));
          }};
}

/// Keeps the library that has this function loaded for good. Generated code calls it.
bool keep_loaded(void (*function)());

}  // namespace detail
}  // namespace gyre::grpc
