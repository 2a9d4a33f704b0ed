// One stream of an HTTP/2 connection, at either end: what has come, and what waits to be sent.
// It lasts until it has closed and its holder has let go, so a reply can outlive its Cmd.
//
// The peer may send only a window's worth beyond the last `grant`, which is the back-pressure.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <gyre/core/buffer.hpp>
#include <gyre/core/list.hpp>
#include <gyre/core/pool.hpp>
#include <gyre/net/connection.hpp>

#include "http/head.hpp"

namespace gyre::http {

class Fields;
class Multiplexer;
struct HasNews;

class Http2Stream final : public Link<Http2Stream>, public Link<HasNews>, public pool::Allocated {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    /// Something has come, the output has drained, the stream has closed, or the server is
    /// stopping. It is never called from inside a call to the stream, and may let go of it.
    virtual void on_news() = 0;
  };

  struct Release {
    void operator()(Http2Stream* stream) const { stream->release(); }
  };
  /// Letting go resets the stream, unless it is a server's and its reply is whole.
  using Handle = std::unique_ptr<Http2Stream, Release>;

  void observe(Observer& observer) { observer_ = &observer; }
  std::int32_t id() const { return id_; }

  // What has come. The views last as long as the stream.
  bool has_head() const { return has_head_; }
  /// Whether fields were dropped, for being too many or too long.
  bool is_head_too_large() const { return is_head_too_large_; }
  /// Its path may be neither a path nor "*".
  Head request_head() const;
  int status() const { return status_; }
  /// Both are header lines, as HTTP/1.1 has them.
  std::string_view fields() const { return head_.view().substr(lines_start_); }
  std::string_view trailers() const { return trailers_.view(); }
  std::string_view content_type() const { return view(content_type_); }
  Buffer& input() { return input_; }
  bool has_input_ended() const { return has_input_ended_; }
  /// Lets the peer send as much again as has come. A server's stream that gathers a large request
  /// may have to wait its turn, which comes as news.
  void grant();

  // What is sent. All of it does nothing once the stream has closed.
  void send_interim(const Fields& fields);
  void respond(const Fields& fields, bool has_body);
  /// For immediate use.
  Buffer& output();
  /// Makes these bytes the whole output, with no copy. They have to outlive the handle.
  void lend_output(std::string_view bytes) {
    lent_ = bytes;
    end_output();
  }
  std::size_t unsent() const { return pending().size(); }
  bool is_congested() const { return unsent() >= Stream::congestion_threshold; }
  /// `trailers` are header lines.
  void end_output(Buffer trailers = {});
  bool has_output_ended() const { return has_output_ended_; }
  void cancel();
  /// Tells the client that nothing was done with its request.
  void refuse();

  bool is_closed() const { return multiplexer_ == nullptr; }
  /// Once it has closed: the code of the reset, if that was how.
  std::optional<std::uint32_t> reset_code() const { return reset_code_; }
  /// Whether the request never left, or the server did nothing with it (RFC 9113 8.7).
  bool was_refused() const;
  /// Once it has closed before the input's end: how, in words.
  std::string loss() const;
  /// Null once it has closed.
  net::Connection* connection() const;

 private:
  friend class Multiplexer;

  struct Slice {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  explicit Http2Stream(Multiplexer& multiplexer) : multiplexer_(&multiplexer) {}

  void take_field(std::string_view name, std::string_view value, std::size_t most_bytes);
  void take_pseudo_field(std::string_view name, std::string_view value);
  void end_fields();
  std::string_view view(Slice slice) const { return head_.view().substr(slice.start, slice.size); }
  void resume();
  std::string_view pending() const { return lent_.empty() ? output_.view() : lent_; }
  void consume(std::size_t size);
  void reset(std::uint32_t code);
  void release();

  Multiplexer* multiplexer_;
  Observer* observer_ = nullptr;
  std::int32_t id_ = 0;
  std::optional<std::uint32_t> reset_code_;

  /// The values of the pseudo-fields, and then the lines.
  Buffer head_;
  Buffer cookies_;
  Buffer trailers_;
  Buffer input_;
  Slice method_;
  Slice target_;
  Slice authority_;
  Slice content_type_;
  std::uint32_t lines_start_ = 0;
  std::uint32_t field_bytes_ = 0;
  std::uint32_t field_count_ = 0;
  std::uint32_t ungranted_ = 0;
  /// How much input it had at its last grant.
  std::size_t gathered_ = 0;
  std::uint64_t content_length_ = 0;
  int status_ = 0;

  Buffer output_;
  std::string_view lent_;
  Buffer own_trailers_;
  TimePoint last_progress_;

  enum class Holder : std::uint8_t { to_come, present, gone };
  Holder holder_ = Holder::to_come;
  bool has_head_ = false;
  bool is_head_too_large_ = false;
  bool expects_continue_ = false;
  bool has_content_encoding_ = false;
  bool has_traceparent_ = false;
  bool has_input_ended_ = false;
  bool has_output_ended_ = false;
  bool is_deferred_ = false;
  bool is_reset_ = false;
  bool has_sent_head_ = false;
};

}  // namespace gyre::http
