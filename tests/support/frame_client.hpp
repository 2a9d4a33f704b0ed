// One end of HTTP/2, frame by frame, so that a test can say what no library would.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "support/client.hpp"

namespace gyre::testing {

namespace h2 {

enum Type : std::uint8_t {
  data,
  headers,
  priority,
  reset,
  settings,
  push_promise,
  ping,
  goaway,
  window_update,
  continuation,
  none = 0xff,  ///< The connection has ended.
};

enum Flag : std::uint8_t { end_stream = 1, ack = 1, end_headers = 4, padded = 8 };

enum Code : std::uint32_t {
  no_error,
  protocol_error,
  internal_error,
  flow_control_error,
  settings_timeout,
  stream_closed,
  frame_size_error,
  refused_stream,
  cancel,
  compression_error,
  connect_error,
  enhance_your_calm,
};

using Fields = std::vector<std::pair<std::string, std::string>>;

std::string word(std::uint32_t number);
std::string setting(std::uint8_t name, std::uint32_t value);
/// In HPACK's plainest form.
std::string encode(const Fields& fields);
Fields head(const std::string& method, const std::string& path, const Fields& more = {});

struct Frame {
  std::uint8_t type = none;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string payload = {};
  /// Of HEADERS that were received.
  std::map<std::string, std::string> fields = {};

  std::string bytes() const;
  std::uint32_t word_at(std::size_t offset) const;
  bool ends_stream() const { return type <= headers && (flags & end_stream) != 0; }
};

}  // namespace h2

class FrameClient {
 public:
  /// Sends the preface, and waits for the server's settings.
  explicit FrameClient(Client client, const std::string& settings = "");
  /// The same, as the server.
  static FrameClient accepting(Client client);

  void send(const h2::Frame& frame) { socket.send(frame.bytes()); }
  void send_head(std::uint32_t stream, const h2::Fields& fields, bool is_last = true);
  /// In frames of the largest size, whatever the windows say.
  void send_body(std::uint32_t stream, std::string_view bytes, bool is_last = true);

  h2::Frame read();
  /// Passes over frames of other types.
  h2::Frame read(h2::Type type);
  /// Up to the stream's end. A reset leaves the status 0. Trailers are among the headers.
  Reply read_reply(std::uint32_t stream);
  /// Gives all that the peer sends before it answers a ping.
  std::vector<h2::Frame> settle();

  Client socket;

 private:
  struct Accepting {};
  FrameClient(Client client, Accepting /*tag*/);

  std::shared_ptr<void> inflater_;
};

}  // namespace gyre::testing
