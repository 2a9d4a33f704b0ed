#include "http/conversation.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "http/server.hpp"

namespace gyre::http {
namespace {

// How far a streamed body may run ahead of its Cmd.
constexpr std::size_t body_window = std::size_t{256} * 1024;

}  // namespace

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
  if (limits().access_log) [[unlikely]] {
    extras().access = AccessRecord(*this, &head);
  }
  max_body_ = max_body();
  body_ = {};
  body_size_ = 0;
  had_body_ = head.has_body();
  is_continue_owed_ = head.expects_continue;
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
      if (std::exchange(is_continue_owed_, false) && phase_ != Phase::streaming) {
        ResponseEncoder::write_continue(connection_->output());
      }
      connection_->resume_input();
      connection_->set_timeout(limits().body_timeout);
    }
    co_await wait_for_client();
  }
  if (state.body_failure_status != 0) {
    throw Error(state.body_failure_status == 413 ? Code::too_large : Code::invalid_argument,
                state.body_failure);
  }
  renew_deadline();
  state.body_piece = std::move(kept_body_);
  co_return state.body_piece.view();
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
  if (phase_ != Phase::streaming && extras_ && extras_->has_replied()) {
    report(error);
    manner_.closes = true;
  } else if (phase_ != Phase::streaming) {
    Problem problem = report(error);
    // No Code stands for a 408.
    if (extras_ && extras_->body_failure_status != 0 && error.message() == extras_->body_failure) {
      problem = {.status = extras_->body_failure_status, .detail = error.message()};
    }
    send_problem(problem);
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
    extras_->body_failure_status = status;
    extras_->body_failure = detail;
    manner_.closes = true;
    hold_body();
    waiters_.wake_all();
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
  refuse(413, fmt::format("the body is larger than {} bytes", max_body_));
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
  if (extras_->has_replied()) {
    throw Error(Code::internal, "a Cmd that sends a file has to return gyre::Step<>");
  }
  manner_.closes = manner_.closes || !is_body_worth_skipping();
  head = extras_->begin_reply(head, body.size());
  if (!extras_->packer) {
    write_whole(head, body);
  } else if (body.size() <= ReplyPacker::most_on_loop) {
    write_whole(head, extras_->packer->pack_whole(body));
  } else {
    extras_->postponed = {head.status, std::string(head.content_type), {}, std::string(body)};
  }
}

void Conversation::write_whole(const ReplyHead& head, std::string_view body) {
  if (connection_ != nullptr) {
    extras_->reply_size = manner_.is_head ? 0 : body.size();
    server_.encoder().write_whole(connection_->output(), head, body, manner());
  }
}

Step<> Conversation::send_postponed() {
  Response reply = *std::exchange(extras_->postponed, std::nullopt);
  const std::string packed = co_await extras_->packer->pack_off_loop(std::move(reply.body));
  write_whole({reply.status, reply.content_type, extras_->headers}, packed);
}

// The same as the base's, but with the constant head folded into the encoder.
[[gnu::flatten]] void Conversation::reply_text(std::string_view text) {
  send({.content_type = text_type}, text);
}

void Conversation::reply_done() {
  if (phase_ != Phase::streaming) {
    if (extras_ && extras_->has_replied()) {
      return;
    }
    const bool is_empty_stream = (route_->cmd.needs & needs_reply_stream) != 0;
    send({.status = is_empty_stream ? 200 : 204}, {});
  } else if (connection_ != nullptr) {
    if (extras_->packer) {
      write_piece(extras_->packer->finish());
    }
    ResponseEncoder::write_stream_end(connection_->output(), framing_);
  }
}

void Conversation::begin_streaming() {
  if (extras().has_replied()) {
    throw Error(Code::internal, "ReplyStream::start comes once, before the first write");
  }
  phase_ = Phase::streaming;
}

void Conversation::start_stream(const ReplyHead& head, std::string_view first_piece) {
  begin_streaming();
  const ReplyHead whole_head = extras().begin_reply(head, Extras::unknown_size);
  if (connection_ != nullptr) {
    framing_ = server_.encoder().write_stream_head(connection_->output(), whole_head, manner());
    write_piece(extras_->packer ? extras_->packer->pack_piece(first_piece) : first_piece);
    manner_.closes |= framing_ == Framing::until_close;
  }
}

void Conversation::hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) {
  manner_.closes = true;
  if (connection_ != nullptr) {
    extras().packer.reset();
    server_.encoder().write_open_head(connection_->output(), extras_->begin_reply(head, 0));
    heir_ = manner_.is_head ? nullptr : std::move(heir);
  }
}

void Conversation::start_sized_stream(const ReplyHead& head, std::uint64_t size) {
  begin_streaming();
  extras().packer.reset();
  const ReplyHead whole_head = extras_->begin_reply(head, size);
  if (connection_ != nullptr) {
    framing_ =
        server_.encoder().write_sized_head(connection_->output(), whole_head, size, manner());
  }
}

void Conversation::write_piece(std::string_view bytes) {
  if (connection_ != nullptr && framing_ != Framing::no_body) {
    extras_->reply_size += bytes.size();
    ResponseEncoder::write_piece(connection_->output(), framing_, bytes);
  }
}

Step<> Conversation::write_stream(std::string_view bytes) {
  if (phase_ != Phase::streaming) {
    start_stream({.content_type = text_type}, {});
  }
  if (framing_ == Framing::no_body) {
    cancel(Code::cancelled);
  } else {
    write_piece(extras_->packer ? extras_->packer->pack_piece(bytes) : bytes);
  }
  return wait_until_drained();
}

std::size_t Conversation::splice_stream(int file, std::uint64_t offset, std::size_t count) {
  const std::size_t sent = connection_->send_file(file, offset, count);
  extras_->reply_size += sent;
  return sent;
}

Step<> Conversation::wait_until_drained() {
  while (connection_ != nullptr && connection_->is_congested()) {
    co_await wait_for_client();
  }
  renew_deadline();
  // Compressing costs far more than the loop expects of a Step that does not wait.
  if (extras_->packer) {
    co_await yield();
  }
}

// While the client is behind, it is the connection that times it, by its progress.
Step<> Conversation::wait_for_client() {
  set_deadline(never);
  WaitQueue::Place place(waiters_);
  try {
    co_await place;
  } catch (const Error&) {
    renew_deadline();
    throw;
  }
  renew_deadline();
}

}  // namespace gyre::http
