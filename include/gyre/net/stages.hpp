// Ready-made stages for a pipeline. Each throws `too_large` at a message above its `max_size`, in
// either direction, as soon as it can tell.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/core/error.hpp>
#include <gyre/net/pipeline.hpp>
#include <gyre/reflect/json.hpp>

namespace gyre::net {

inline constexpr std::size_t default_max_message = std::size_t{16} << 20;

/// Messages that each end in a delimiter. Sending one that would be read as two is an error.
struct Delimited {
  using In = std::string;
  using Out = std::string_view;

  std::optional<std::string> decode(std::string_view& input);
  void encode(std::string_view message, Buffer& wire) const;

  std::string delimiter;
  std::size_t max_size = default_max_message;
  /// How much of the input is known to hold no delimiter.
  std::size_t searched = 0;
};

/// Lines that end in LF or CRLF, or with the input. Sending one with a CR or LF in it is an error.
struct Lines {
  using In = std::string;
  using Out = std::string_view;

  std::optional<std::string> decode(std::string_view& input);
  std::optional<std::string> finish(std::string_view& input) const;
  void encode(std::string_view line, Buffer& wire) const;

  std::size_t max_size = std::size_t{1} << 20;
  bool sends_crlf = false;
  std::size_t searched = 0;
};

/// Each message behind its length, which does not count itself.
struct LengthPrefix {
  using In = std::string;
  using Out = std::string_view;

  std::optional<std::string> decode(std::string_view& input) const;
  void encode(std::string_view message, Buffer& wire) const;

  /// From 1 to 8.
  unsigned bytes = 4;
  std::endian order = std::endian::big;
  std::size_t max_size = default_max_message;
};

/// Compresses each message by itself. `max_size` applies to it uncompressed.
struct Compressed {
  using In = std::string;
  using Out = std::string_view;
  enum class Format { zstd, gzip };

  std::string decode(std::string_view message) const;
  std::string encode(std::string_view message) const;

  Format format = Format::zstd;
  std::size_t max_size = default_max_message;
};

/// Sends `ping` after each `interval` of silence in either direction, answers it with `pong`, and
/// passes neither on. After `timeout` with no input at all, it throws `deadline_exceeded`.
struct Heartbeat {
  using In = std::string;
  using Out = std::string_view;

  std::optional<std::string> decode(std::string message, const auto& send) const {
    if (message == ping) {
      send(pong);
    }
    return message == ping || message == pong ? std::nullopt : std::optional(std::move(message));
  }

  /// A message that equals `ping` or `pong` would vanish, so sending one is an error.
  std::string_view encode(std::string_view message) const;

  TimePoint wake(const Moment& moment, const auto& send) {
    if (moment.now >= next_ping(moment)) {
      last_ping = moment.now;
      send(ping);
    }
    return next_wake(moment);
  }

  TimePoint next_ping(const Moment& moment) const;
  TimePoint next_wake(const Moment& moment) const;

  Duration interval = std::chrono::seconds(15);
  Duration timeout = std::chrono::seconds(45);
  std::string ping = "PING";
  std::string pong = "PONG";
  TimePoint last_ping = {};
};

/// Each message as JSON.
template <class Received, class Sent = Received>
struct Json {
  using In = Received;
  using Out = Sent;

  In decode(std::string_view message) const { return from_json<In>(message); }
  std::string encode(const Out& message) const { return to_json(message); }
};

/// What a protocol's top stage gives and takes, for its messages to be bound to Cmds.
struct Command {
  /// Chooses the Cmd. A reply has that of its request.
  std::string name;
  /// Pairs a reply with its request. Requests with the id 0 run one at a time, in order.
  std::uint64_t id = 0;
  /// In a reply that is not `ok`, the payload is the error's message.
  Code code = Code::ok;
  std::string payload = {};
  /// For a listener with route_by = "key": the key of the Session that the connection is about.
  std::optional<std::string> key = {};
  /// A request that has these in place of a payload binds them to its Cmd's fields, in order.
  std::optional<std::vector<std::string>> arguments = {};
  /// The reply to such a request: what the Cmd returned, unless that was text, which is the
  /// payload. It is valid only during `encode`.
  struct Result {
    enum class Kind { text, value, done, absent };

    Kind kind = Kind::text;
    const reflect::Type* type = nullptr;
    const void* value = nullptr;
  } result = {};
};

/// A u16 command number, a u32 request id and a u8 Code, big-endian, and then the payload. The
/// Command's name is the number in decimal.
struct CommandFrames {
  using In = Command;
  using Out = Command;

  Command decode(std::string frame) const;
  std::string encode(const Command& command) const;
};

}  // namespace gyre::net
