#include "http/conversation.hpp"

#include <cerrno>

#include "core/presence.hpp"
#include "http/server.hpp"

namespace gyre::http {
namespace {

// How far a streamed body may run ahead of its Cmd.
constexpr std::size_t body_window = std::size_t{256} * 1024;

}  // namespace

Conversation::Conversation(Server& server, net::Connection& connection)
    : HttpExchange(server), connection_(&connection), decoder_(server.limits()) {
  connection.set_protocol(*this);
}

std::size_t Conversation::on_input(net::Connection& connection, std::span<char> bytes) {
  is_nested_ = true;
  const std::size_t used =
      net::pump(connection, decoder_, bytes, [this](const RequestPart& part, std::size_t left) {
        has_more_input_ = left > 0;
        if (part.kind == RequestPart::Kind::head) [[likely]] {
          take_head(part.head);
        } else if (part.kind == RequestPart::Kind::body) {
          take_body(part.body, part.is_last);
        } else {
          refuse(part.refusal.status, part.refusal.detail);
        }
      });
  is_nested_ = false;
  if (phase_ == Phase::between_requests) {
    run_.end();
  }
  if (is_moving_) [[unlikely]] {
    delete this;
    return 0;
  }
  has_more_input_ = used < bytes.size();
  if (has_more_input_ && phase_ == Phase::between_requests && connection.wants_input()) {
    phase_ = Phase::reading_head;
    has_answered_ = false;
    connection.set_timeout(server_.limits().header_timeout);
  }
  settle();
  return used;
}

// May end the conversation.
void Conversation::settle() {
  if (is_nested_ || is_cmd_running()) {
    return;
  }
  if (connection_ == nullptr) {
    delete this;
  } else if (heir_) [[unlikely]] {
    connection_->resume_input();
    heir_->inherit(server_, *connection_);
    delete this;
  } else if (phase_ == Phase::closing) {
    // Input that meets a closed socket resets it, and can destroy the reply (RFC 9112 9.6).
    if (!has_input_ended_ &&
        (had_body_ || has_more_input_ || connection_->has_unread() || !is_close_agreed_)) {
      connection_->linger();
    } else {
      connection_->set_protocol(server_);
      connection_->close();
    }
    delete this;
  } else if (phase_ == Phase::between_requests && !connection_->is_congested()) {
    server_.rest(*connection_, has_answered_);
    delete this;
  }
}

bool Conversation::must_close() const {
  return connection_->is_shutting_down() && !connection_->should_move();
}

bool Conversation::move_to_owner() {
  const RouteBy* by = server_.route_by(*connection_);
  if (by == nullptr || !connection_->can_be_routed()) {
    return false;
  }
  const std::optional<Slot> slot = foreign_slot(server_.version(), find_key(*by));
  if (slot) {
    connection_->move_to(slot);
  }
  return slot.has_value();
}

void Conversation::take_head(const Head& head) {
  head_ = &head;
  route_ = server_.router().find(head.method, head.path);
  if (!connection_->has_been_served() && move_to_owner()) [[unlikely]] {
    is_moving_ = true;
    return;
  }
  note_access();
  max_body_ = max_body();
  body_ = {};
  body_size_ = 0;
  had_body_ = head.has_body();
  is_continue_owed_ = head.expects_continue;
  is_close_agreed_ = !head.keeps_alive;
  manner_ = {head.method == "HEAD", head.is_http_1_0, !head.keeps_alive};
  phase_ = Phase::reading_body;

  if (head.method == "OPTIONS" && take_preflight_route()) [[unlikely]] {
    begin_run();
    guard({&route_->preflight_guard, 1});
  } else if (route_ == nullptr || server_.should_shed()) [[unlikely]] {
    manner_.closes |= !is_body_worth_skipping();
    answer_unrun();
    finish_request();
  } else if (route_->cmd.guards.empty()) [[likely]] {
    begin_run();
    admit();
  } else {
    begin_run();
    guard(route_->cmd.guards);
  }
}

void Conversation::guard(std::span<const Cmd* const> guards) {
  phase_ = Phase::guarding;
  try {
    guards = run_ready_guards(guards);
  } catch (...) {
    guards = {};
    fail_cmd(std::current_exception());
  }
  if (guards.empty()) {
    end_guarding();
  } else {
    start_step(run_guards(guards));
  }
}

void Conversation::end_guarding() {
  if (extras_->has_replied()) {
    finish_request();
  } else {
    phase_ = Phase::reading_body;
    admit();
  }
}

[[gnu::always_inline]] inline void Conversation::admit() {
  const Head& head = *head_;
  if (head.content_length > max_body_) {
    refuse_large_body();
  } else if (had_body_ && !route_->streams_body && (route_->reads_body || head.expects_continue)) {
    if (std::exchange(is_continue_owed_, false)) {
      ResponseEncoder::write_continue(connection_->output());
    }
    keep_request();
    connection_->set_timeout(server_.limits().body_timeout);
  } else {
    run_cmd();
  }
}

void Conversation::take_body(std::string_view piece, bool is_last) {
  const std::uint64_t before = std::exchange(body_size_, body_size_ + piece.size());
  if (body_size_ > max_body_) {
    refuse_large_body();
    return;
  }
  if (!is_last && before / Limits::body_step != body_size_ / Limits::body_step) {
    connection_->set_timeout(server_.limits().body_timeout);
  }
  if (phase_ == Phase::skipping_body) {
    if (is_last) {
      finish_request();
    }
    return;
  }
  if (route_->streams_body) {
    queue_body(piece, is_last);
    return;
  }
  if (route_->reads_body) {
    const bool is_whole = is_last && before == 0 && route_->cmd.run != nullptr;
    if (!is_whole) {
      kept_body_.append(piece);
    }
    body_ = is_whole ? piece : kept_body_.view();
  }
  if (is_last) {
    run_cmd();
  }
}

void Conversation::queue_body(std::string_view piece, bool is_last) {
  kept_body_.append(piece);
  if (is_last || kept_body_.size() >= body_window) {
    hold_body();
  }
  waiters_.wake_all();
}

void Conversation::hold_body() {
  is_body_flowing_ = false;
  connection_->pause_input();
}

Step<std::string_view> Conversation::receive_body() {
  Extras& state = extras();
  state.body_piece.clear();
  while (state.body_failure_status == 0 && kept_body_.empty() && decoder_.is_inside_body()) {
    if (connection_ != nullptr && !std::exchange(is_body_flowing_, true)) {
      if (std::exchange(is_continue_owed_, false) && !state.is_streaming) {
        ResponseEncoder::write_continue(connection_->output());
      }
      connection_->resume_input();
      connection_->set_timeout(limits().body_timeout);
    }
    co_await gyre::detail::at_once(wait_for_client());
  }
  co_return take_body_piece(kept_body_);
}

// For a reply that comes before the body's end. A client that is still waiting for its 100 may or
// may not go on to send the body.
bool Conversation::is_body_worth_skipping() const {
  if (!decoder_.is_inside_body()) {
    return true;
  }
  const std::uint64_t size = head_->is_chunked ? max_body_ : head_->content_length;
  return !is_continue_owed_ && size <= std::min(max_body_, limits().max_body.bytes);
}

// The loop's receive buffer is about to be reused.
void Conversation::keep_request() {
  if (head_ != &kept_head_) {
    kept_head_ = *head_;
    kept_head_bytes_.append(head_->bytes);
    kept_head_.move_to(kept_head_bytes_.data());
    head_ = &kept_head_;
  }
  engage();
}

void Conversation::run_cmd() {
  const Cmd& cmd = route_->cmd;
  phase_ = Phase::running;
  if (cmd.run != nullptr) {
    try {
      const Presence presence(activity());
      cmd.run(cmd.callable, *this);
    } catch (...) {
      fail_cmd(std::current_exception());
    }
    finish_request();
    return;
  }
  start_step(cmd.start(cmd.callable, *this));
}

void Conversation::start_step(Step<> step) {
  reset();
  keep_request();
  renew_deadline();
  step_ = std::move(step);
  start_now(step_.frame());
  if (is_cmd_running() && !is_body_flowing_) {
    connection_->pause_input();
  }
}

void Conversation::on_finished() {
  const std::exception_ptr error = step_.frame().error;
  step_ = {};
  if (connection_ == nullptr) {
    phase_ = Phase::closing;
    if (error) {
      report_unheard(error);
    }
  } else {
    if (error) {
      fail_cmd(error);
    }
    const bool was_nested = std::exchange(is_nested_, true);
    if (!was_nested) {
      connection_->resume_input();
    }
    if (phase_ == Phase::guarding) {
      end_guarding();
    } else {
      finish_request();
    }
    is_nested_ = was_nested;
  }
  settle();
}

// A body that is cut off is left without its end, so that the client can tell.
void Conversation::fail_cmd(const std::exception_ptr& exception) {
  if (!answer_failure(exception)) {
    manner_.closes = true;
    if (extras_->is_streaming && framing_ == Framing::until_close) {
      connection_->abort(ECONNABORTED);
    }
  }
}

void Conversation::finish_request() {
  is_body_flowing_ = false;
  if (extras_) [[unlikely]] {
    if (extras_->postponed) {
      phase_ = Phase::running;
      start_step(send_postponed());
      return;
    }
    manner_.closes = manner_.closes || !is_body_worth_skipping();
    extras_.reset();
  }
  has_more_input_&& head_ != &kept_head_ ? run_.end_before_next() : run_.end();
  kept_head_bytes_.clear();
  kept_body_.clear();
  engagement_.unlink();
  has_answered_ = true;
  connection_->mark_served();
  if (manner_.closes || must_close()) {
    hang_up();
    return;
  }
  phase_ = Phase::between_requests;
  if (decoder_.is_inside_body()) {
    phase_ = Phase::skipping_body;
    connection_->set_timeout(server_.limits().body_timeout);
  }
  if (connection_->is_congested()) {
    connection_->pause_input();
    connection_->set_timeout(server_.limits().idle_timeout);
  }
}

void Conversation::hang_up() {
  phase_ = Phase::closing;
  connection_->pause_input();
}

void Conversation::refuse(int status, std::string_view detail) {
  is_close_agreed_ = false;
  if (is_cmd_running()) {
    fail_body(status, detail);
    manner_.closes = true;
    hold_body();
    return;
  }
  if (phase_ != Phase::skipping_body) {
    if (limits().access_log && !extras_) {
      extras().access = AccessRecord(*this, nullptr);
    }
    manner_ = {.is_head = phase_ == Phase::reading_body && manner_.is_head, .closes = true};
    send_problem({.status = status, .detail = detail});
  }
  hang_up();
}

void Conversation::refuse_large_body() {
  refuse(413, describe_large_body());
}

// A client that has only ended its side still gets its replies: this comes after them.
void Conversation::on_input_ended(net::Connection& /*connection*/) {
  has_input_ended_ = true;
  if (phase_ == Phase::reading_head || phase_ == Phase::reading_body || is_body_flowing_) {
    refuse(400, "the request ends early");
  } else {
    phase_ = Phase::closing;
  }
  settle();
}

void Conversation::on_drained(net::Connection& connection) {
  if (is_cmd_running()) {
    waiters_.wake_all();
  } else {
    connection.resume_input();
    settle();
  }
}

void Conversation::on_timeout(net::Connection& connection) {
  if (!is_cmd_running() || is_body_flowing_) {
    refuse(408, "the request is arriving too slowly");
  }
  if (is_cmd_running()) {
    connection.set_timeout(server_.limits().idle_timeout);
  }
  settle();
}

// A request that has begun is served, and its reply closes the connection.
void Conversation::on_shutdown(net::Connection& /*connection*/) {
  if ((phase_ == Phase::between_requests || phase_ == Phase::skipping_body) && must_close()) {
    hang_up();
    settle();
  }
}

void Conversation::on_closed(net::Connection& /*connection*/, int /*error*/) {
  connection_ = nullptr;
  cancel(Code::cancelled);
  settle();
}

const net::Connection& Conversation::connection() const {
  if (connection_ == nullptr) {
    throw Error(Code::cancelled, "the client has gone");
  }
  return *connection_;
}

Manner Conversation::manner() {
  manner_.closes |= must_close();
  return manner_;
}

void Conversation::write_whole(const ReplyHead& head, std::string_view body) {
  if (extras_) [[unlikely]] {
    manner_.closes = manner_.closes || !is_body_worth_skipping();
  }
  if (connection_ != nullptr) {
    note_status(head.status);
    server_.encoder().write_whole(connection_->output(), head, body, manner());
  }
}

// The same as the base's, but with the constant head folded into the encoder.
[[gnu::flatten]] void Conversation::reply_text(std::string_view text) {
  if (extras_) [[unlikely]] {
    send_with_extras({.content_type = text_type}, text);
  } else {
    write_whole({.content_type = text_type}, text);
  }
}

bool Conversation::write_stream_head(const ReplyHead& head, std::optional<std::uint64_t> size) {
  if (connection_ == nullptr) {
    return false;
  }
  note_status(head.status);
  const ResponseEncoder& encoder = server_.encoder();
  framing_ = size ? encoder.write_sized_head(connection_->output(), head, *size, manner())
                  : encoder.write_stream_head(connection_->output(), head, manner());
  manner_.closes |= framing_ == Framing::until_close;
  return framing_ != Framing::no_body;
}

void Conversation::write_piece(std::string_view bytes) {
  if (connection_ != nullptr) {
    ResponseEncoder::write_piece(connection_->output(), framing_, bytes);
  }
}

void Conversation::write_stream_end() {
  if (connection_ != nullptr) {
    ResponseEncoder::write_stream_end(connection_->output(), framing_);
  }
}

void Conversation::hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) {
  manner_.closes = true;
  if (connection_ != nullptr) {
    note_status(head.status);
    extras().packer.reset();
    server_.encoder().write_open_head(connection_->output(), extras_->begin_reply(head, 0));
    heir_ = manner_.is_head ? nullptr : std::move(heir);
  }
}

std::size_t Conversation::splice_stream(int file, std::uint64_t offset, std::size_t count) {
  const std::size_t sent = connection_->send_file(file, offset, count);
  extras_->reply_size += sent;
  return sent;
}

}  // namespace gyre::http
