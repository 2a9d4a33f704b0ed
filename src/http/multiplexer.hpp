// An HTTP/2 connection on nghttp2: what a server's and a client's have in common. It ends with its
// connection.
//
// nghttp2's callbacks only record what has come. Streams' observers are told afterwards, within
// the loop's budget, so no other code runs, or throws, inside the library.
#pragma once

#include <nghttp2/nghttp2.h>

#include <gyre/core/loop.hpp>

#include "http/http2_stream.hpp"

namespace gyre::http {

class Multiplexer : public net::Protocol, private Task, private Timer {
 public:
  struct Terms {
    bool is_server = false;
    std::size_t max_headers = 0;
    /// With no stream open, and for a stream whose peer takes none of its output.
    Duration idle_timeout = forever;
    /// From the first frame of a head to the last.
    Duration header_timeout = forever;
    /// A peer that has streams open and is silent for this long is sent a ping.
    Duration ping_after = forever;
    Duration ping_timeout = forever;
    /// These two are a server's.
    unsigned max_streams = 0;
    unsigned max_resets_per_second = 0;
  };

  /// Both may end it.
  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;
  void on_closed(net::Connection& connection, int error) override;

  std::size_t stream_count() const { return stream_count_; }
  /// Says GOAWAY and closes, whatever is under way, but not from inside this call.
  void terminate(std::uint32_t code);

 protected:
  /// Becomes the connection's protocol, and sends its settings.
  Multiplexer(net::Connection& connection, const Terms& terms);

  nghttp2_session* session() const { return session_.get(); }
  Loop& loop() const { return connection_.loop(); }
  net::Connection& connection() const { return connection_; }
  bool is_ending() const { return is_terminating_ || !connection_.is_open(); }
  /// Has what was submitted sent, once the Steps that are ready have added theirs.
  void schedule() { loop().post(*this); }
  /// Writes it now, as far as the connection has room.
  void send();
  void ping();
  void tell_all();
  Http2Stream::Handle open_stream(const Fields& fields, bool has_body);

  /// A client has sent a request's head.
  virtual void on_request(Http2Stream::Handle /*stream*/) {}
  /// No stream has been open for the idle timeout.
  virtual void on_idle() { terminate(NGHTTP2_NO_ERROR); }
  // These two are called from inside nghttp2.
  virtual void on_settings() {}
  virtual void on_pong() {}

 private:
  friend class Http2Stream;
  struct Callbacks;

  struct Delete {
    void operator()(nghttp2_session* session) const { nghttp2_session_del(session); }
  };

  static nghttp2_data_provider provider_for(Http2Stream& stream);
  bool is_server() const { return terms_.is_server; }

  void on_drained(net::Connection& connection) override;
  void on_timeout(net::Connection& connection) override;
  void on_turn() override { settle(); }
  void on_timer() override;

  void send_settings();
  Http2Stream& add_stream();
  void close_stream(Http2Stream& stream);
  bool may_gather(Http2Stream& stream);
  void set_gathered(Http2Stream& stream, std::size_t size);
  void count_reset();
  void tell(Http2Stream& stream) { news_.push_back(stream); }
  bool deliver_news();
  void settle();
  void end();
  void set_next_look();
  void check_peer();

  net::Connection& connection_;
  Terms terms_;
  std::unique_ptr<nghttp2_session, Delete> session_;
  List<Http2Stream> streams_;
  List<Http2Stream, HasNews> news_;
  std::size_t stream_count_ = 0;
  /// What the streams hold of requests that are not yet whole.
  std::size_t gathered_ = 0;
  /// While that is too much, the one stream that may go on.
  Http2Stream* favoured_ = nullptr;
  double resets_left_ = 0;
  TimePoint last_reset_;
  TimePoint last_input_;
  TimePoint last_stream_;
  /// The stream whose fields are arriving, if any, and since when.
  Http2Stream* reading_ = nullptr;
  TimePoint head_began_;
  TimePoint pinged_at_ = never;
  bool is_terminating_ = false;
};

}  // namespace gyre::http
