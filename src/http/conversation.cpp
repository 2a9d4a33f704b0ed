#include "http/conversation.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "http/server.hpp"

namespace gyre::http {

Conversation::Conversation(Server& server, net::Connection& connection)
    : Context(connection.loop()),
      server_(server),
      connection_(&connection),
      decoder_(server.limits()) {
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
    if (had_body_ || has_more_input_ || connection_->has_unread() || !is_close_agreed_) {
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

Duration Conversation::time_allowed() const {
  return route_->cmd.options.timeout.value_or(server_.limits().request_timeout);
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
  const std::uint64_t usual_max_body = server_.limits().max_body.bytes;
  max_body_ =
      route_ != nullptr ? route_->cmd.options.max_body.value_or(usual_max_body) : usual_max_body;
  body_ = {};
  body_size_ = 0;
  had_body_ = head.has_body();
  is_close_agreed_ = !head.keeps_alive;
  manner_ = {head.method == "HEAD", head.is_http_1_0, !head.keeps_alive};
  phase_ = Phase::reading_body;

  if (head.method == "OPTIONS" && answer_preflight()) [[unlikely]] {
    return;
  }
  if (route_ == nullptr || server_.should_shed()) [[unlikely]] {
    answer_unrun();
  } else if (route_->cmd.guards.empty()) [[likely]] {
    admit();
  } else {
    guard(route_->cmd.guards);
  }
}

// A preflight carries no credentials, so it meets no other guard of the route that it asks about.
bool Conversation::answer_preflight() {
  const std::optional<std::string_view> method = preflight_method();
  const Route* asked = method ? server_.router().find(*method, head_->path) : nullptr;
  if (asked == nullptr || asked->preflight_guard == nullptr) {
    return false;
  }
  route_ = asked;
  guard({&asked->preflight_guard, 1});
  return true;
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
  } else if (had_body_ && (route_->reads_body || head.expects_continue)) {
    if (head.expects_continue) {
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

// For a request that is turned away. A client that expects 100 may or may not go on to send it.
bool Conversation::is_body_worth_skipping() const {
  return !had_body_ || (!head_->expects_continue &&
                        head_->content_length <= std::min(max_body_, limits().max_body.bytes));
}

void Conversation::answer_unrun() {
  manner_.closes |= !is_body_worth_skipping();
  if (route_ != nullptr) {
    const Header retry{"Retry-After", "1"};
    send_problem({.status = 503, .code = name_of(Code::overloaded)}, {&retry, 1});
  } else if (head_->path == "*") {
    send({.status = 204}, {});
  } else if (const Header allow{"Allow", server_.router().methods_for(head_->path)};
             allow.value.empty()) {
    send_problem({.status = 404, .detail = "no route has this path"});
  } else if (head_->method == "OPTIONS") {
    send({.status = 204, .headers = {&allow, 1}}, {});
  } else {
    send_problem({.status = 405, .detail = "this path takes " + allow.value}, {&allow, 1});
  }
  finish_request();
}

// The loop's receive buffer is about to be reused.
void Conversation::keep_request() {
  if (head_ != &kept_head_) {
    kept_head_ = *head_;
    kept_head_bytes_.append(head_->bytes);
    kept_head_.move_to(kept_head_bytes_.data());
    head_ = &kept_head_;
  }
  route_->cmd.version->engage(engagement_);
}

void Conversation::run_cmd() {
  const Cmd& cmd = route_->cmd;
  phase_ = Phase::running;
  if (cmd.run != nullptr) {
    try {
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
  set_deadline(later(loop().now(), time_allowed()));
  step_ = std::move(step);
  start_now(step_.frame());
  if (is_cmd_running()) {
    connection_->pause_input();
  }
}

void Conversation::on_finished() {
  const std::exception_ptr error = step_.frame().error;
  step_ = {};
  if (connection_ == nullptr) {
    phase_ = Phase::closing;
    if (error && to_error(error).code() == Code::internal) {
      report(to_error(error));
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

void Conversation::fail_cmd(const std::exception_ptr& exception) {
  const Error error = to_error(exception);
  if (phase_ != Phase::streaming) {
    send_problem(report(error));
  } else if (framing_ != Framing::no_body || error.code() != Code::cancelled) {
    // Too late for a status. The body is left without its end, so that the client can tell.
    report(error);
    manner_.closes = true;
    if (framing_ == Framing::until_close) {
      connection_->abort(ECONNABORTED);
    }
  }
}

void Conversation::finish_request() {
  extras_.reset();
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
  if (phase_ != Phase::skipping_body) {
    manner_ = {.is_head = phase_ == Phase::reading_body && manner_.is_head, .closes = true};
    send_problem({.status = status, .detail = detail});
  }
  is_close_agreed_ = false;
  hang_up();
}

void Conversation::refuse_large_body() {
  refuse(413, fmt::format("the body is larger than {} bytes", max_body_));
}

// A client that has only ended its side still gets its replies: this comes after them.
void Conversation::on_input_ended(net::Connection& /*connection*/) {
  if (phase_ == Phase::reading_head || phase_ == Phase::reading_body) {
    refuse(400, "the request ends early");
  }
  phase_ = Phase::closing;
  connection_->close();
  settle();
}

void Conversation::on_drained(net::Connection& connection) {
  if (is_cmd_running()) {
    writers_.wake_all();
  } else {
    connection.resume_input();
    settle();
  }
}

void Conversation::on_timeout(net::Connection& connection) {
  if (is_cmd_running()) {
    connection.set_timeout(server_.limits().idle_timeout);
    return;
  }
  refuse(408, "the request is arriving too slowly");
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

const Limits& Conversation::limits() const {
  return server_.limits();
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

void Conversation::send(const ReplyHead& head, std::string_view body) {
  if (phase_ == Phase::streaming) [[unlikely]] {
    throw Error(Code::internal, "a Cmd that streams its reply has to return gyre::Step<>");
  }
  if (extras_) [[unlikely]] {
    send_with_extras(head, body);
  } else if (connection_ != nullptr) {
    server_.encoder().write_whole(connection_->output(), head, body, manner());
  }
}

[[gnu::noinline]] void Conversation::send_with_extras(ReplyHead head, std::string_view body) {
  manner_.closes |= phase_ == Phase::guarding && !is_body_worth_skipping();
  head = extras_->begin_reply(head);
  if (connection_ != nullptr) {
    server_.encoder().write_whole(connection_->output(), head, body, manner());
  }
}

// The same as the base's, but with the constant head folded into the encoder.
[[gnu::flatten]] void Conversation::reply_text(std::string_view text) {
  send({.content_type = text_type}, text);
}

void Conversation::reply_done() {
  if (phase_ != Phase::streaming) {
    const bool is_empty_stream = (route_->cmd.needs & needs_reply_stream) != 0;
    send({.status = is_empty_stream ? 200 : 204}, {});
  } else if (connection_ != nullptr) {
    ResponseEncoder::write_stream_end(connection_->output(), framing_);
  }
}

void Conversation::start_stream(const ReplyHead& head, std::string_view first_piece) {
  if (phase_ == Phase::streaming) {
    throw Error(Code::internal, "ReplyStream::start comes once, before the first write");
  }
  phase_ = Phase::streaming;
  if (connection_ != nullptr) {
    framing_ = server_.encoder().write_stream_head(connection_->output(),
                                                   extras().begin_reply(head), manner());
    ResponseEncoder::write_piece(connection_->output(), framing_, first_piece);
    manner_.closes |= framing_ == Framing::until_close;
  }
}

void Conversation::hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) {
  manner_.closes = true;
  if (connection_ != nullptr) {
    server_.encoder().write_open_head(connection_->output(), extras().begin_reply(head));
    heir_ = manner_.is_head ? nullptr : std::move(heir);
  }
}

Step<> Conversation::write_stream(std::string_view bytes) {
  if (phase_ != Phase::streaming) {
    start_stream({.content_type = text_type}, {});
  }
  if (framing_ == Framing::no_body) {
    cancel(Code::cancelled);
  } else if (connection_ != nullptr) {
    ResponseEncoder::write_piece(connection_->output(), framing_, bytes);
  }
  return wait_for_client();
}

// While the client is behind, it is the connection that times it, by its progress.
Step<> Conversation::wait_for_client() {
  while (connection_ != nullptr && connection_->is_congested()) {
    set_deadline(never);
    WaitQueue::Place place(writers_);
    try {
      co_await place;
    } catch (const Error&) {
      set_deadline(later(loop().now(), time_allowed()));
      throw;
    }
  }
  set_deadline(later(loop().now(), time_allowed()));
}

}  // namespace gyre::http
