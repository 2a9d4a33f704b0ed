#include "http/stream_exchange.hpp"

#include <charconv>

#include "core/presence.hpp"
#include "http/fields.hpp"
#include "http/server.hpp"

namespace gyre::http {
namespace {

class Digits {
 public:
  explicit Digits(std::uint64_t number)
      : end_(std::to_chars(text_.begin(), text_.end(), number).ptr) {}

  std::string_view view() const { return {text_.data(), end_}; }

 private:
  std::array<char, 20> text_;
  const char* end_;
};

}  // namespace

StreamExchange::StreamExchange(Server& server, Http2Stream::Handle stream)
    : HttpExchange(server), stream_(std::move(stream)), own_head_(stream_->request_head()) {
  head_ = &own_head_;
  stream_->observe(*this);
}

void StreamExchange::begin() {
  is_nested_ = true;
  note_access();
  refuse_unfit_head();
  if (!has_answered()) {
    guard(choose_route());
  }
  advance();
}

void StreamExchange::refuse_unfit_head() {
  const Head& head = own_head_;
  if (head.path.size() + head.query.size() > limits().max_request_line.bytes) {
    send_problem({.status = 414, .detail = "the target is too long"});
  } else if (stream_->is_head_too_large()) {
    send_problem({.status = 431, .detail = "the headers are too long, or too many"});
  } else if (head.method == "CONNECT") {
    send_problem({.status = 501, .detail = "this server is not a proxy"});
  } else if (!head.path.starts_with('/') && (head.path != "*" || head.method != "OPTIONS")) {
    send_problem({.status = 400, .detail = "the target is not a path"});
  }
}

std::span<const Cmd* const> StreamExchange::choose_route() {
  route_ = server_.router().find(head_->method, head_->path);
  if (head_->method == "OPTIONS" && take_preflight_route()) [[unlikely]] {
    begin_run();
    return {&route_->preflight_guard, 1};
  }
  if (route_ == nullptr || server_.should_shed()) [[unlikely]] {
    answer_unrun();
    return {};
  }
  begin_run();
  return route_->cmd.guards;
}

void StreamExchange::guard(std::span<const Cmd* const> guards) {
  try {
    guards = guards.empty() ? guards : run_ready_guards(guards);
  } catch (...) {
    guards = {};
    answer_failure(std::current_exception());
  }
  if (!guards.empty()) {
    start_step(run_guards(guards));
  }
}

// May end the exchange.
void StreamExchange::advance() {
  is_nested_ = true;
  while (!is_waiting_for_step_ && take_next_phase()) {
  }
  is_nested_ = false;
  if (phase_ == Phase::ended) {
    delete this;
  }
}

// Gives false when there is nothing more to do for now.
bool StreamExchange::take_next_phase() {
  switch (phase_) {
    case Phase::guarding:
    case Phase::reading_body:
      if (stream_->is_closed() || has_answered() || (extras_ && extras_->has_replied())) {
        phase_ = Phase::finishing;
      } else if (is_input_ready()) {
        run_cmd();
      } else if (!has_answered()) {
        phase_ = Phase::reading_body;
        engage();
        ask_for_body(stream_->input().size());
        return false;
      }
      return true;
    case Phase::running:
    case Phase::finishing:
      phase_ = Phase::finishing;
      if (stream_->is_closed()) {
        heir_.reset();
      } else if (extras_ && extras_->postponed) {
        start_step(send_postponed());
        return true;
      }
      if (heir_) {
        heir_->inherit_stream(std::move(stream_));
      }
      phase_ = Phase::ended;
      break;
    case Phase::ended:
      break;
  }
  return false;
}

bool StreamExchange::is_input_ready() {
  const std::uint64_t most = max_body();
  if (head_->content_length > most || (route_->reads_body && stream_->input().size() > most)) {
    send_problem({.status = 413, .detail = describe_large_body()});
    return false;
  }
  if (route_->reads_body) {
    body_ = stream_->input().view();
    return stream_->has_input_ended();
  }
  return true;
}

void StreamExchange::ask_for_body(std::uint64_t size_so_far) {
  if (std::exchange(own_head_.expects_continue, false) && !(extras_ && extras_->has_replied())) {
    Fields fields;
    fields.add_constant(":status", "100");
    stream_->send_interim(fields);
  }
  stream_->grant();
  const std::uint64_t steps = size_so_far / Limits::body_step;
  if (std::exchange(timed_steps_, steps) != steps || !body_timer_.is_set()) {
    loop().set_timer(body_timer_, limits().body_timeout);
  }
}

void StreamExchange::on_body_late() {
  constexpr std::string_view detail = "the request is arriving too slowly";
  if (phase_ == Phase::reading_body) {
    send_problem({.status = 408, .detail = detail});
    advance();
  } else if (is_awaiting_body_) {
    fail_body(408, detail);
  }
}

Step<std::string_view> StreamExchange::receive_body() {
  Extras& state = extras();
  state.body_piece.clear();
  while (state.body_failure_status == 0 && stream_->input().empty() &&
         !stream_->has_input_ended()) {
    ask_for_body(body_size_);
    const auto stop = [](bool* is_awaiting) { *is_awaiting = false; };
    const std::unique_ptr<bool, decltype(stop)> awaiting(&(is_awaiting_body_ = true));
    co_await gyre::detail::at_once(wait_for_client());
  }
  body_size_ += stream_->input().size();
  if (body_size_ > max_body()) {
    fail_body(413, describe_large_body());
  }
  if (stream_->has_input_ended()) {
    body_timer_.cancel_timer();
  }
  co_return take_body_piece(stream_->input());
}

void StreamExchange::run_cmd() {
  const Cmd& cmd = route_->cmd;
  phase_ = Phase::running;
  body_timer_.cancel_timer();
  if (cmd.run == nullptr) {
    start_step(cmd.start(cmd.callable, *this));
    return;
  }
  try {
    const Presence presence(activity());
    cmd.run(cmd.callable, *this);
  } catch (...) {
    answer_failure(std::current_exception());
  }
}

void StreamExchange::start_step(Step<> step) {
  reset();
  engage();
  renew_deadline();
  is_waiting_for_step_ = true;
  step_ = std::move(step);
  start_now(step_.frame());
}

void StreamExchange::on_finished() {
  const std::exception_ptr error = step_.frame().error;
  step_ = {};
  is_waiting_for_step_ = false;
  if (error && stream_->is_closed()) {
    report_unheard(error);
  } else if (error) {
    answer_failure(error);
  }
  if (!is_nested_) {
    advance();
  }
}

void StreamExchange::on_news() {
  // A Cmd may have more to do after a reply that is whole.
  if (stream_->is_closed() && !(has_answered() && stream_->reset_code() == NGHTTP2_NO_ERROR)) {
    cancel(Code::cancelled);
  }
  if (is_waiting_for_step_) {
    waiters_.wake_all();
  } else {
    advance();
  }
}

const net::Connection& StreamExchange::connection() const {
  if (stream_->is_closed()) {
    throw Error(Code::cancelled, "the client has gone");
  }
  return *stream_->connection();
}

bool StreamExchange::is_stopping() const {
  return stream_->is_closed() || stream_->connection()->is_shutting_down();
}

void StreamExchange::write_head(const ReplyHead& head, std::optional<std::uint64_t> size,
                                bool has_body) {
  note_status(head.status);
  const Digits status(head.status);
  const Digits length(size.value_or(0));
  Fields fields;
  fields.add(":status", status.view());
  fields.add("date", server_.encoder().date());
  if (!forbids_body(head.status)) {
    if (!head.content_type.empty()) {
      fields.add("content-type", trim(head.content_type));
    }
    if (size) {
      fields.add("content-length", length.view());
    }
  }
  fields.add_given(head.headers);
  stream_->respond(fields, has_body);
}

void StreamExchange::write_whole(const ReplyHead& head, std::string_view body) {
  if (forbids_body(head.status) || head.status == 205) {
    body = {};
  }
  const bool has_body = !body.empty() && !is_to_head();
  write_head(head, body.size(), has_body);
  if (has_body) {
    stream_->output().append(body);
    stream_->end_output();
  }
}

bool StreamExchange::write_stream_head(const ReplyHead& head, std::optional<std::uint64_t> size) {
  const bool has_body = !forbids_body(head.status) && head.status != 205 && !is_to_head();
  write_head(head, size, has_body);
  return has_body;
}

void StreamExchange::write_piece(std::string_view bytes) {
  stream_->output().append(bytes);
}

void StreamExchange::hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) {
  extras().packer.reset();
  if (write_stream_head(extras_->begin_reply(head, 0), std::nullopt)) {
    heir_ = std::move(heir);
  }
}

}  // namespace gyre::http
