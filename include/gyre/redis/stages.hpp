// RESP as pipeline stages, with which a module's Cmds answer Redis clients:
//
//   app.commands("resp", gyre::redis::server_stages()).on<Hit>("hit");
#pragma once

#include <array>

#include <gyre/net/stages.hpp>
#include <gyre/redis/value.hpp>

namespace gyre::redis {

/// Finds where a message ends, and checks its syntax. It never reads the same element twice.
class Scanner {
 public:
  static constexpr std::size_t deepest = 64;

  explicit Scanner(std::size_t max_size = std::size_t{1} << 30, std::size_t max_elements = SIZE_MAX)
      : max_size_(max_size), max_elements_(max_elements) {}

  /// The size of the message at the front, or 0 if it is not whole yet. Give it the same bytes
  /// again with more behind them. Throws if they are malformed, or beyond a limit.
  std::size_t scan(std::string_view input);

 private:
  std::size_t max_size_;
  std::size_t max_elements_;
  std::size_t offset_ = 0;
  std::size_t elements_ = 0;
  std::size_t depth_ = 0;
  /// For each aggregate that is open, how many elements it still lacks.
  std::array<std::uint32_t, deepest> lacking_{};
};

/// The first stage, for a client or a server. It reads and writes both RESP2 and RESP3.
struct Resp {
  using In = Value;
  using Out = Value;

  std::optional<Value> decode(std::string_view& input);
  void encode(const Value& message, Buffer& wire) const;

  Scanner scanner{net::default_max_message, 1'000'000};
};

/// Turns requests into Commands, whose names are in lower case, and whose arguments fill the Cmd's
/// fields in order. It answers PING and HELLO itself.
class Requests {
 public:
  using In = net::Command;
  using Out = net::Command;

  std::optional<net::Command> decode(Value request, const auto& send) {
    net::Command command = to_command(std::move(request));
    if (const std::optional<Value> reply = answer(command)) {
      send(*reply);
      return std::nullopt;
    }
    return command;
  }
  Value encode(const net::Command& reply) const;

 private:
  static net::Command to_command(Value request);
  std::optional<Value> answer(const net::Command& command);

  bool is_resp3_ = false;
};

inline auto server_stages() {
  return net::pipeline(Resp{}, Requests{});
}

}  // namespace gyre::redis
