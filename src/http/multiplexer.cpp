#include "http/multiplexer.hpp"

#include <algorithm>
#include <cerrno>

#include "http/fields.hpp"
#include "http/pooled_memory.hpp"

namespace gyre::http {
namespace {

constexpr std::uint32_t stream_window = 1U << 20;
// Bytes are credited to the connection as they arrive, so one stalled stream holds up no other.
constexpr std::int32_t connection_window = 16 << 20;
constexpr std::size_t frame_head_size = 9;
constexpr std::size_t smallest_frame_limit = 16'384;
constexpr std::uint32_t largest_frame = 256 * 1024;
constexpr unsigned seconds_of_resets_at_once = 5;
constexpr std::size_t most_gathered = std::size_t{64} << 20;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_DATA || frame.hd.type == NGHTTP2_HEADERS) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

struct Multiplexer::Callbacks {
  static Multiplexer& self(void* user) { return *static_cast<Multiplexer*>(user); }

  static Http2Stream* find(nghttp2_session* session, std::int32_t id) {
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static int on_begin_headers(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    Multiplexer& owner = self(user);
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      Http2Stream& stream = owner.add_stream();
      stream.id_ = frame->hd.stream_id;
      nghttp2_session_set_stream_user_data(session, stream.id_, &stream);
      // Unless the client asks otherwise, streams take turns, so a long reply holds up no other.
      constexpr nghttp2_extpri in_turns{.urgency = NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};
      nghttp2_session_change_extpri_stream_priority(session, stream.id_, &in_turns, 0);
    }
    owner.reading_ = find(session, frame->hd.stream_id);
    owner.head_began_ = owner.loop().now();
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* user) {
    const Multiplexer& owner = self(user);
    if (owner.reading_ != nullptr) {
      owner.reading_->take_field(text_of(name, name_size), text_of(value, value_size),
                                 owner.terms_.max_headers);
    }
    return 0;
  }

  // Without this callback, nghttp2 would drop such a field and let the request through.
  static int on_invalid_header(nghttp2_session* session, const nghttp2_frame* frame,
                               const std::uint8_t* /*name*/, std::size_t /*name_size*/,
                               const std::uint8_t* /*value*/, std::size_t /*value_size*/,
                               std::uint8_t /*flags*/, void* /*user*/) {
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                              NGHTTP2_PROTOCOL_ERROR);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* user) {
    nghttp2_session_consume_connection(session, size);
    if (Http2Stream* stream = find(session, id)) {
      stream->ungranted_ += static_cast<std::uint32_t>(size);
      if (stream->holder_ == Http2Stream::Holder::gone) {
        stream->grant();
      } else {
        stream->input_.append(text_of(bytes, size));
        self(user).tell(*stream);
      }
    }
    return 0;
  }

  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    Multiplexer& owner = self(user);
    const bool is_ack = (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0;
    if (frame->hd.type == NGHTTP2_HEADERS || ends_stream(*frame)) {
      owner.reading_ = nullptr;
      if (Http2Stream* stream = find(session, frame->hd.stream_id)) {
        if (frame->hd.type == NGHTTP2_HEADERS) {
          stream->end_fields();
        }
        stream->has_input_ended_ = ends_stream(*frame);
        owner.set_gathered(*stream, 0);
        owner.tell(*stream);
      }
    } else if (frame->hd.type == NGHTTP2_SETTINGS && !is_ack) {
      owner.on_settings();
    } else if (frame->hd.type == NGHTTP2_PING && is_ack) {
      owner.on_pong();
    } else if (frame->hd.type == NGHTTP2_RST_STREAM) {
      owner.count_reset();
    }
    return 0;
  }

  // A client can also have its streams reset by breaking their rules.
  static int on_invalid_frame(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                              int /*error*/, void* user) {
    self(user).count_reset();
    return 0;
  }

  static int on_frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
    if (frame->hd.type == NGHTTP2_HEADERS && !self(user).is_server()) {
      find(session, frame->hd.stream_id)->has_sent_head_ = true;
    }
    // RFC 9113 8.1: a client that is still sending may stop once it has the whole reply.
    if (ends_stream(*frame) && self(user).is_server() &&
        nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  static int on_frame_not_sent(nghttp2_session* session, const nghttp2_frame* frame, int error,
                               void* user) {
    if (error == NGHTTP2_ERR_FRAME_SIZE_ERROR && self(user).is_server()) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                NGHTTP2_INTERNAL_ERROR);
    }
    return 0;
  }

  static int on_stream_closed(nghttp2_session* session, std::int32_t id, std::uint32_t code,
                              void* user) {
    if (Http2Stream* stream = find(session, id)) {
      stream->reset_code_ = code;
      self(user).close_stream(*stream);
    }
    return 0;
  }

  // nghttp2 makes its own buffer this large, so it is no more than is needed.
  static ssize_t limit_frame(nghttp2_session* session, std::uint8_t /*type*/, std::int32_t id,
                             std::int32_t /*connection_window*/, std::int32_t /*stream_window*/,
                             std::uint32_t peers_limit, void* /*user*/) {
    return static_cast<ssize_t>(std::clamp<std::size_t>(find(session, id)->unsent(), 1,
                                                        std::min(peers_limit, largest_frame)));
  }

  static ssize_t measure_data(nghttp2_session* session, std::int32_t id, std::uint8_t* /*room*/,
                              std::size_t most, std::uint32_t* flags, nghttp2_data_source* source,
                              void* /*user*/) {
    Http2Stream& stream = *static_cast<Http2Stream*>(source->ptr);
    const std::size_t size = std::min(most, stream.unsent());
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (stream.has_output_ended_ && size == stream.unsent()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (!stream.own_trailers_.empty()) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        submit_trailers(session, id, stream.own_trailers_.view());
      }
    } else if (size == 0) {
      stream.is_deferred_ = true;
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(size);
  }

  static void submit_trailers(nghttp2_session* session, std::int32_t id, std::string_view lines) {
    Fields fields;
    fields.add_given(lines);
    nghttp2_submit_trailer(session, id, fields.data(), fields.size());
  }

  static int send_data(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/,
                       const std::uint8_t* frame_head, std::size_t size,
                       nghttp2_data_source* source, void* user) {
    Multiplexer& owner = self(user);
    Http2Stream& stream = *static_cast<Http2Stream*>(source->ptr);
    owner.connection_.output().append(text_of(frame_head, frame_head_size));
    owner.connection_.write_through(stream.pending().substr(0, size));
    const bool was_congested = stream.is_congested();
    stream.consume(size);
    stream.last_progress_ = owner.loop().now();
    if (was_congested && !stream.is_congested()) {
      owner.tell(stream);
    }
    return owner.connection_.is_congested() ? NGHTTP2_ERR_PAUSE : 0;
  }

  static nghttp2_session* make_session(Multiplexer& owner) {
    nghttp2_session_callbacks* table = nullptr;
    nghttp2_session_callbacks_new(&table);
    nghttp2_session_callbacks_set_on_begin_headers_callback(table, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(table, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(table, on_invalid_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(table, on_frame_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, on_stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(table, send_data);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(table, on_invalid_frame);
    nghttp2_session_callbacks_set_data_source_read_length_callback(table, limit_frame);

    const Terms& terms = owner.terms_;
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_continuations(options, 8 + (terms.max_headers / smallest_frame_limit));
    // Its own limit lets requests run that its GOAWAY then disowns, so resets are counted here.
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);

    nghttp2_session* session = nullptr;
    (terms.is_server ? nghttp2_session_server_new3 : nghttp2_session_client_new3)(
        &session, table, &owner, options, pooled_memory());
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(table);
    return session;
  }
};

Multiplexer::Multiplexer(net::Connection& connection, const Terms& terms)
    : connection_(connection),
      terms_(terms),
      session_(Callbacks::make_session(*this)),
      resets_left_(static_cast<double>(terms.max_resets_per_second) * seconds_of_resets_at_once),
      last_reset_(loop().now()),
      last_input_(loop().now()),
      last_stream_(loop().now()) {
  connection.set_protocol(*this);
  connection.set_timeout(terms.idle_timeout);
  send_settings();
  set_next_look();
}

void Multiplexer::send_settings() {
  std::vector<nghttp2_settings_entry> settings{
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
      {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, largest_frame},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, static_cast<std::uint32_t>(terms_.max_headers)},
  };
  // A client keeps the older priorities, without which nghttp2 would send uploads one by one.
  if (is_server()) {
    settings.push_back({NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, terms_.max_streams});
    settings.push_back({NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1});
  } else {
    settings.push_back({NGHTTP2_SETTINGS_ENABLE_PUSH, 0});
  }
  nghttp2_submit_settings(session(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session(), NGHTTP2_FLAG_NONE, 0, connection_window);
  schedule();
}

nghttp2_data_provider Multiplexer::provider_for(Http2Stream& stream) {
  return {.source = {.ptr = &stream}, .read_callback = Callbacks::measure_data};
}

Http2Stream& Multiplexer::add_stream() {
  auto* stream = new Http2Stream(*this);
  streams_.push_back(*stream);
  ++stream_count_;
  return *stream;
}

Http2Stream::Handle Multiplexer::open_stream(const Fields& fields, bool has_body) {
  Http2Stream& stream = add_stream();
  stream.holder_ = Http2Stream::Holder::present;
  stream.has_output_ended_ = !has_body;
  const nghttp2_data_provider body = provider_for(stream);
  stream.id_ = nghttp2_submit_request(session(), nullptr, fields.data(), fields.size(),
                                      has_body ? &body : nullptr, &stream);
  schedule();
  return Http2Stream::Handle(&stream);
}

void Multiplexer::close_stream(Http2Stream& stream) {
  --stream_count_;
  set_gathered(stream, 0);
  last_stream_ = loop().now();
  reading_ = reading_ == &stream ? nullptr : reading_;
  if (stream.holder_ == Http2Stream::Holder::present) {
    stream.Link<Http2Stream>::unlink();
    stream.multiplexer_ = nullptr;
    stream.consume(stream.unsent());
    tell(stream);
  } else {
    delete &stream;
  }
}

bool Multiplexer::may_gather(Http2Stream& stream) {
  const bool is_large = is_server() && stream.input_.size() >= stream_window / 2;
  set_gathered(stream, is_large ? stream.input_.size() : 0);
  if (!is_large || gathered_ <= most_gathered) {
    return true;
  }
  favoured_ = favoured_ != nullptr ? favoured_ : &stream;
  return favoured_ == &stream;
}

void Multiplexer::set_gathered(Http2Stream& stream, std::size_t size) {
  gathered_ += size - std::exchange(stream.gathered_, size);
  if (size == 0 && favoured_ == &stream) [[unlikely]] {
    favoured_ = nullptr;
    tell_all();
  }
}

void Multiplexer::count_reset() {
  const double rate = terms_.max_resets_per_second;
  const std::chrono::duration<double> since =
      loop().now() - std::exchange(last_reset_, loop().now());
  resets_left_ = std::min(resets_left_ + (since.count() * rate), rate * seconds_of_resets_at_once);
  if (is_server() && --resets_left_ < 0) {
    terminate(NGHTTP2_ENHANCE_YOUR_CALM);
  }
}

std::size_t Multiplexer::on_input(net::Connection& /*connection*/, std::span<char> bytes) {
  last_input_ = loop().now();
  pinged_at_ = never;
  const ssize_t result = nghttp2_session_mem_recv(
      session(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (result < 0) [[unlikely]] {
    const bool is_flood =
        result == NGHTTP2_ERR_FLOODED || result == NGHTTP2_ERR_TOO_MANY_CONTINUATIONS;
    terminate(is_flood ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR);
  }
  settle();
  return bytes.size();
}

void Multiplexer::terminate(std::uint32_t code) {
  nghttp2_session_terminate_session(session(), code);
  is_terminating_ = true;
  schedule();
}

void Multiplexer::ping() {
  nghttp2_submit_ping(session(), NGHTTP2_FLAG_NONE, nullptr);
  schedule();
}

void Multiplexer::tell_all() {
  for (Http2Stream& stream : streams_) {
    tell(stream);
  }
  schedule();
}

// Gives false if the loop's budget ran out first.
bool Multiplexer::deliver_news() {
  while (Http2Stream* stream = news_.pop_front()) {
    if (stream->observer_ != nullptr) {
      stream->observer_->on_news();
    } else if (stream->holder_ == Http2Stream::Holder::to_come && stream->has_head_) {
      stream->holder_ = Http2Stream::Holder::present;
      on_request(Http2Stream::Handle(stream));
    }
    if (!news_.empty() && loop().over_budget()) {
      return false;
    }
  }
  return true;
}

void Multiplexer::send() {
  const std::uint8_t* bytes = nullptr;
  while (!connection_.is_congested()) {
    const ssize_t size = nghttp2_session_mem_send(session(), &bytes);
    if (size <= 0) {
      is_terminating_ |= size < 0;
      return;
    }
    connection_.output().append(text_of(bytes, size));
  }
}

// May end it.
void Multiplexer::settle() {
  bool is_in_time = true;
  do {
    is_in_time = is_terminating_ || deliver_news();
    send();
  } while (is_in_time && !is_terminating_ && !news_.empty());
  withdraw();
  if (is_terminating_ ||
      (nghttp2_session_want_read(session()) == 0 && nghttp2_session_want_write(session()) == 0)) {
    connection_.linger();
    end();
    return;
  }
  if (!is_in_time) {
    loop().post_next_turn(*this);
  }
  // A client that reads nothing could otherwise have refusals queued for it without end.
  if (is_server() && connection_.is_congested() &&
      nghttp2_session_get_outbound_queue_size(session()) > std::size_t{4} * terms_.max_streams) {
    connection_.pause_input();
  }
}

void Multiplexer::on_drained(net::Connection& connection) {
  if (connection.is_paused()) {
    connection.resume_input();
  }
  schedule();
}

void Multiplexer::on_closed(net::Connection& /*connection*/, int /*error*/) {
  end();
}

void Multiplexer::end() {
  is_terminating_ = true;
  while (!streams_.empty()) {
    close_stream(streams_.front());
  }
  while (!deliver_news()) {
  }
  delete this;
}

// The connection's own timeout is only for a peer that has stopped reading.
void Multiplexer::on_timeout(net::Connection& connection) {
  connection.set_timeout(terms_.idle_timeout);
}

void Multiplexer::set_next_look() {
  const Duration shortest = std::min(
      {terms_.idle_timeout, terms_.header_timeout, terms_.ping_after, terms_.ping_timeout});
  loop().set_timer(*this, shortest == forever ? forever : std::max(shortest / 4, Duration(1)));
}

void Multiplexer::on_timer() {
  set_next_look();
  const TimePoint now = loop().now();
  if (stream_count_ == 0) {
    if (now >= later(last_stream_, terms_.idle_timeout)) {
      on_idle();
    }
  } else if (reading_ != nullptr && now >= later(head_began_, terms_.header_timeout)) {
    terminate(NGHTTP2_ENHANCE_YOUR_CALM);
  } else if (connection_.unsent() == 0) {
    check_peer();
  }
}

// With nothing unsent, it is the peer that whatever waits is waiting for.
void Multiplexer::check_peer() {
  const TimePoint now = loop().now();
  if (pinged_at_ != never) {
    if (now >= later(pinged_at_, terms_.ping_timeout)) {
      connection_.abort(ETIMEDOUT);
    }
  } else if (now >= later(last_input_, terms_.ping_after)) {
    pinged_at_ = now;
    ping();
  }
  for (Http2Stream& stream : streams_) {
    if (is_server() && stream.unsent() > 0 &&
        now >= later(stream.last_progress_, terms_.idle_timeout)) {
      stream.cancel();
    }
  }
}

}  // namespace gyre::http
