// The client's end of a WebSocket.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gyre/http/client.hpp>
#include <gyre/http/websocket.hpp>

namespace gyre::http {

struct WebSocketClientOptions {
  std::vector<Header> headers = {};
  std::vector<std::string> subprotocols = {};
  /// Whether permessage-deflate is offered.
  bool compression = false;
  ByteSize max_message{16 << 20};
  /// While `receive` waits, a silent server is pinged after this, and given up after as long again.
  Duration heartbeat = std::chrono::seconds(30);
};

struct ReceivedMessage {
  std::string data;
  bool is_text = true;
};

/// Pings are answered only while `receive` waits. Destroying it closes it with 1001.
class WebSocketClient {
 public:
  /// The target is as for the client's other requests.
  static Step<WebSocketClient> connect(Client client, Target target,
                                       WebSocketClientOptions options = {});

  WebSocketClient(WebSocketClient&& other) noexcept;
  WebSocketClient& operator=(WebSocketClient&& other) noexcept;
  ~WebSocketClient();

  /// Copies the message at once, and waits while the server is behind.
  Step<> send(RawMessage message) const;
  Step<> send(std::string_view text) const { return send(RawMessage{text}); }

  /// Nothing once the server has closed. Throws if the connection fails. A cancelled wait loses no
  /// message.
  Step<std::optional<ReceivedMessage>> receive() const;

  /// Go on receiving, for what the server had sent and for its own Close.
  void close(int code = 1000, std::string_view reason = {}) const;

  /// After `receive` has given nothing.
  const Closing& closing() const;
  /// Empty if the server has chosen none.
  const std::string& subprotocol() const;

 private:
  struct State;

  explicit WebSocketClient(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gyre::http
