#include <fmt/format.h>
#include <sys/random.h>

#include <gyre/core/combine.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/http/websocket_client.hpp>
#include <gyre/net/pipe.hpp>

#include "http/client_engine.hpp"
#include "http/deflate.hpp"
#include "http/peer.hpp"
#include "http/syntax.hpp"
#include "reflect/base64.hpp"

namespace gyre::http {
namespace {

struct Outgoing {
  Opcode opcode;
  std::string_view payload = {};
  int code = 0;
};

struct Arrived {
  SocketMessage head;
  std::string payload;
};

struct ClientFrames {
  using In = Arrived;
  using Out = Outgoing;

  // A server's frames have no mask, so the decoder changes nothing.
  std::optional<Arrived> decode(std::string_view& input) {
    const auto [used, message] = decoder.decode({const_cast<char*>(input.data()), input.size()});
    input.remove_prefix(used);
    return message != nullptr ? std::optional(Arrived{*message, std::string(message->payload)})
                              : std::nullopt;
  }

  void encode(const Outgoing& message, Buffer& wire) const {
    if (message.opcode == Opcode::close) {
      write_close(wire, message.code, message.payload, style);
    } else {
      write_frame(wire, message.opcode, message.payload, style);
    }
  }

  FrameDecoder decoder;
  FrameStyle style;
};

[[noreturn]] void refuse(std::string_view problem) {
  throw Error(Code::unavailable, fmt::format("the WebSocket handshake failed: {}", problem));
}

ClientFrames agree_on_frames(const ClientHead& reply, const WebSocketClientOptions& options) {
  const std::optional<std::string_view> extension = reply.header("sec-websocket-extensions");
  const auto terms =
      extension && options.compression ? DeflateTerms::parse(*extension, false) : std::nullopt;
  if (extension && !terms) {
    refuse("the server has chosen an extension that was not offered");
  }
  return {FrameDecoder({false, options.max_message.bytes, terms.has_value(),
                        terms && terms->peer_keeps_context}),
          {true, terms.has_value()}};
}

}  // namespace

struct WebSocketClient::State {
  ~State() { close(close_code::going_away, {}); }

  void close(int code, std::string_view reason) noexcept {
    try {
      if (!std::exchange(has_closed, true)) {
        pipe.post({Opcode::close, reason, code});
      }
    } catch (const Error&) {
      // Ignored: the connection has gone.
    }
  }

  Step<Arrived> next() {
    for (bool was_silent = false;;) {
      try {
        std::optional<Arrived> arrived = co_await timeout(heartbeat, pipe.receive());
        if (!arrived) {
          throw Error(Code::unavailable, "the server has left without closing the WebSocket");
        }
        co_return std::move(*arrived);
      } catch (const Error& error) {
        if (error.code() != Code::deadline_exceeded || Context::current().is_cancelled()) {
          throw;
        }
      }
      if (std::exchange(was_silent, true) || has_closed) {
        pipe.socket().reset();
        throw Error(Code::unavailable, "the WebSocket's server does not answer");
      }
      pipe.post({Opcode::ping});
    }
  }

  net::Pipe<Arrived, Outgoing> pipe;
  Duration heartbeat;
  std::string subprotocol;
  Closing closing = {};
  bool has_closed = false;
  bool has_ended = false;
};

WebSocketClient::WebSocketClient(std::unique_ptr<State> state) : state_(std::move(state)) {}
WebSocketClient::WebSocketClient(WebSocketClient&& other) noexcept = default;
WebSocketClient& WebSocketClient::operator=(WebSocketClient&& other) noexcept = default;
WebSocketClient::~WebSocketClient() = default;

Step<WebSocketClient> WebSocketClient::connect(Client client, Target target,
                                               WebSocketClientOptions options) {
  std::string nonce(16, '\0');
  check_system_call(static_cast<int>(getrandom(nonce.data(), nonce.size(), 0)), "getrandom");
  const std::string key = reflect::encode_base64(nonce);
  ClientRequest request{.target = std::move(target), .headers = std::move(options.headers)};
  request.headers.insert(request.headers.end(),
                         {{"Sec-WebSocket-Key", key}, {"Sec-WebSocket-Version", "13"}});
  if (!options.subprotocols.empty()) {
    request.headers.push_back(
        {"Sec-WebSocket-Protocol", fmt::to_string(fmt::join(options.subprotocols, ", "))});
  }
  if (options.compression) {
    request.headers.push_back(
        {"Sec-WebSocket-Extensions", "permessage-deflate; client_no_context_takeover"});
  }
  Upgraded upgraded = co_await client.engine().upgrade(std::move(request), "websocket");
  const ClientReply& reply = upgraded.reply;
  if (!upgraded.socket) {
    reply.check();
    refuse(fmt::format("the server answered {}", reply.status));
  }
  const std::string chosen(reply.header("sec-websocket-protocol").value_or(""));
  if (reply.header("sec-websocket-accept") != accept_key(key) ||
      !equals_ignoring_case(reply.header("upgrade").value_or(""), "websocket") ||
      (!chosen.empty() && std::ranges::count(options.subprotocols, chosen) == 0)) {
    refuse("the server's answer does not match the request");
  }
  co_return WebSocketClient(std::unique_ptr<State>(new State{
      {std::move(*upgraded.socket), agree_on_frames(reply, options)}, options.heartbeat, chosen}));
}

Step<> WebSocketClient::send(RawMessage message) const {
  if (state_->has_closed) {
    throw Error(Code::unavailable, "the WebSocket is closed");
  }
  return state_->pipe.send({checked_opcode(message), message.data});
}

Step<std::optional<ReceivedMessage>> WebSocketClient::receive() const {
  State& state = *state_;
  while (!state.has_ended) {
    auto [head, payload] = co_await state.next();
    if (head.opcode == Opcode::close) {
      state.has_ended = true;
      state.close(head.code, head.is_fault ? std::string_view(payload) : "");
      state.closing = {head.code, payload};
      if (head.is_fault) {
        throw Error(Code::unavailable, "the WebSocket's server is at fault: " + payload);
      }
    } else if (head.opcode == Opcode::ping && !state.has_closed) {
      state.pipe.post({Opcode::pong, payload});
    } else if (head.opcode < Opcode::close) {
      co_return ReceivedMessage{std::move(payload), head.opcode == Opcode::text};
    }
  }
  co_return std::nullopt;
}

void WebSocketClient::close(int code, std::string_view reason) const {
  state_->close(checked_code(code), reason);
}

const Closing& WebSocketClient::closing() const {
  return state_->closing;
}

const std::string& WebSocketClient::subprotocol() const {
  return state_->subprotocol;
}

}  // namespace gyre::http
