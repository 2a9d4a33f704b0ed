#include "net/endpoint.hpp"

#include <cerrno>

#include <gyre/core/loop.hpp>

namespace gyre::net {
namespace {

constexpr std::size_t read_ahead = std::size_t{64} * 1024;
constexpr std::size_t most_unsent = std::size_t{64} << 20;
constexpr Duration handshake_timeout = std::chrono::seconds(15);
constexpr Duration closing_timeout = std::chrono::seconds(75);

}  // namespace

Endpoint::Endpoint(Connection& connection, Duration idle_timeout)
    : loop_(connection.loop()),
      connection_(&connection),
      idle_timeout_(idle_timeout),
      last_input_(loop_.now()),
      last_output_(loop_.now()),
      is_established_(connection.filters() == nullptr || connection.filters()->is_established()) {
  connection.set_protocol(*this);
  renew_timeout();
}

void Endpoint::renew_timeout() {
  connection_->set_timeout(is_established_ ? idle_timeout_
                                           : std::min(idle_timeout_, handshake_timeout));
}

void Endpoint::set_idle_timeout(Duration span) {
  idle_timeout_ = span;
  if (connection_ != nullptr) {
    renew_timeout();
  }
}

void Endpoint::drop() {
  is_dropped_ = true;
  events_ = nullptr;
  set_codec(nullptr);
  loop_.post(*this);
}

void Endpoint::abandon() {
  if (connection_ != nullptr && !has_ended_output_) {
    connection_->abort(ECONNABORTED);
  }
}

void Endpoint::on_turn() {
  if (is_dropped_) {
    let_go();
  } else {
    hand_over();
  }
}

void Endpoint::let_go() {
  if (Connection* connection = std::exchange(connection_, nullptr)) {
    connection->linger();
    if (has_ended_) {
      connection->close();
    }
  }
}

void Endpoint::fail(const Error& error) {
  if (!failure_) {
    failure_ = std::make_unique<Error>(error);
  }
  let_go();
  announce();
}

void Endpoint::announce() {
  readers_.wake_all();
  writers_.wake_all();
  if (events_ != nullptr) {
    loop_.post(*this);
  }
}

void Endpoint::check() const {
  if (failure_) {
    throw *failure_;
  }
}

Connection& Endpoint::connection() const {
  check();
  if (connection_ == nullptr) {
    throw Error(Code::unavailable, "the socket is closed");
  }
  return *connection_;
}

std::size_t Endpoint::on_input(Connection& connection, std::span<char> bytes) {
  input_.append({bytes.data(), bytes.size()});
  if (remembered_) {
    remembered_->append({bytes.data(), bytes.size()});
  }
  last_input_ = loop_.now();
  renew_timeout();
  if (input_.size() >= read_ahead) {
    is_holding_back_ = true;
    connection.pause_input();
  }
  if (events_ != nullptr) {
    hand_over();
  } else {
    readers_.wake_all();
  }
  return bytes.size();
}

void Endpoint::ask_for_input() {
  if (std::exchange(is_holding_back_, false) && connection_ != nullptr) {
    last_input_ = loop_.now();
    connection_->resume_input();
  }
}

void Endpoint::on_input_ended(Connection& connection) {
  has_ended_ = true;
  if (const FilterStack* filters = connection.filters()) {
    may_be_truncated_ = filters->has(Filter::Ending::awaited);
    if (!filters->is_established()) {
      fail({Code::unavailable, "the peer closed the connection during the handshake"});
    }
  }
  announce();
}

void Endpoint::on_established(Connection& /*connection*/) {
  is_established_ = true;
  renew_timeout();
  writers_.wake_all();
}

void Endpoint::on_drained(Connection& connection) {
  has_sent_all_ = connection.has_sent_end();
  announce();
  try {
    if (events_ != nullptr && !has_ended_output_) {
      events_->on_drained();
    }
  } catch (...) {
    fail(to_error(std::current_exception()));
  }
}

void Endpoint::on_timeout(Connection& /*connection*/) {
  fail({Code::deadline_exceeded, is_established_
                                     ? "the connection was idle for " + to_text(idle_timeout_)
                                     : "the handshake took too long"});
}

void Endpoint::on_shutdown(Connection& /*connection*/) {
  is_stopping_ = true;
  announce();
}

void Endpoint::on_closed(Connection& connection, int error) {
  connection_ = nullptr;
  // What had arrived comes before the failure, unless it has yet to pass a filter.
  const FilterStack* filters = connection.filters();
  if (filters == nullptr || !filters->has_new_filters()) {
    input_.append(connection.unread());
  }
  if (filters != nullptr && filters->failure()) {
    fail(*filters->failure());
  } else {
    fail({Code::unavailable, system_failure("the connection failed", error).message()});
  }
}

Step<> Endpoint::fill(std::size_t count) {
  while (input_.size() < count && !has_ended_) {
    connection();
    ask_for_input();
    WaitQueue::Place place(readers_);
    co_await place;
  }
}

std::string Endpoint::take(std::size_t most) {
  std::string bytes(input_.view().substr(0, most));
  skip(bytes.size());
  return bytes;
}

void Endpoint::skip(std::size_t count) {
  input_.consume(count);
  if (input_.empty()) {
    ask_for_input();
  }
}

Buffer& Endpoint::output() {
  Connection& open = connection();
  if (has_ended_output_) {
    throw Error(Code::internal, "a socket was written to after its output had been ended");
  }
  if (open.unsent() >= most_unsent && !writes_without_bound_) {
    throw Error(Code::overloaded, "the peer has left 64 MiB unread");
  }
  last_output_ = loop_.now();
  renew_timeout();
  return open.output();
}

Step<> Endpoint::drained() {
  while (connection().is_congested()) {
    WaitQueue::Place place(writers_);
    co_await place;
  }
}

void Endpoint::end_output() {
  has_ended_output_ = true;
  if (connection_ != nullptr) {
    connection_->end_output();
  }
}

Step<> Endpoint::close() {
  end_output();
  idle_timeout_ = std::min(idle_timeout_, closing_timeout);
  while (connection_ != nullptr && !has_sent_all_) {
    connection_->set_timeout(idle_timeout_);
    WaitQueue::Place place(writers_);
    co_await place;
  }
  if (!has_sent_all_) {
    check();
  }
  let_go();
  announce();
}

void Endpoint::reset() {
  if (connection_ != nullptr) {
    connection_->abort(ECONNABORTED);
  }
  input_.clear();
  fail({Code::unavailable, "the socket was reset"});
}

void Endpoint::push(std::unique_ptr<Filter> filter) {
  connection().push_filter(std::move(filter), std::exchange(input_, {}).view());
  is_established_ = connection_->filters()->is_established();
  renew_timeout();
  ask_for_input();
}

Step<> Endpoint::handshake() {
  while (!is_established_) {
    connection();
    WaitQueue::Place place(writers_);
    co_await place;
  }
}

void Endpoint::set_codec(std::unique_ptr<AnyCodec> codec) {
  codec_ = std::move(codec);
  loop_.set_timer(*this, codec_ ? loop_.now() : never);
}

// A peer whose input is being held back is not silent.
void Endpoint::on_timer() {
  try {
    if (is_open() && !has_ended_output_) {
      const TimePoint now = loop_.now();
      Buffer wire;
      const TimePoint next =
          codec_->wake({now, is_holding_back_ ? now : last_input_, last_output_}, wire);
      connection_->output().append(wire.view());
      loop_.set_timer(*this, next);
    }
  } catch (...) {
    fail(to_error(std::current_exception()));
  }
}

Endpoint::Next Endpoint::decode() {
  try {
    std::string_view rest = input_.view();
    Buffer wire;
    const bool has_message =
        !rest.empty() && codec_->decode(rest, has_ended_ && !may_be_truncated_, wire);
    input_.consume(input_.size() - rest.size());
    if (!wire.empty() && is_open() && !has_ended_output_) {
      output().append(wire.view());
      is_behind_with_own_output_ = true;
    }
    if (has_message) {
      return Next::message;
    }
    if (has_ended_ && !input_.empty()) {
      throw Error(Code::unavailable, "the connection ended inside a message");
    }
  } catch (...) {
    input_.clear();
    has_ended_ = false;
    fail(to_error(std::current_exception()));
  }
  if (has_ended_ || (is_stopping_ && input_.empty() && !is_holding_back_)) {
    return Next::end;
  }
  connection();
  ask_for_input();
  return Next::nothing_yet;
}

Step<bool> Endpoint::decode_next() {
  for (Next next = decode(); next != Next::end; next = decode()) {
    if (next == Next::message) {
      co_return true;
    }
    // A peer that does not read what the stages answer is not read either.
    do {
      WaitQueue::Place place(readers_);
      co_await place;
    } while (is_behind_with_own_output_ && is_congested());
    is_behind_with_own_output_ = false;
  }
  co_return false;
}

void Endpoint::move_to(std::uint16_t slot) {
  std::exchange(connection_, nullptr)->move_to(slot, remembered_->view());
  input_.clear();
  finish();
}

void Endpoint::set_events(PipeEvents* events) {
  events_ = events;
  is_finished_ = false;
  if (events != nullptr) {
    loop_.post(*this);
  }
}

void Endpoint::set_paused(bool is_paused) {
  if (std::exchange(is_paused_, is_paused) && !is_paused) {
    loop_.post(*this);
  }
}

void Endpoint::finish() {
  is_finished_ = true;
  announce();
}

void Endpoint::hand_over() {
  const auto is_held = [this] { return is_paused_ || (is_congested() && !reads_when_congested_); };
  try {
    while (events_ != nullptr && !is_finished_ && !is_held()) {
      const Next next = decode();
      if (next == Next::nothing_yet) {
        return;
      }
      is_finished_ = next == Next::end;
      if (next == Next::message) {
        events_->on_message();
      }
      if (!input_.empty() && loop_.over_budget()) {
        loop_.post_next_turn(*this);
        return;
      }
    }
  } catch (...) {
    is_finished_ = true;
    abandon();
    fail(to_error(std::current_exception()));
  }
  is_finished_ = is_finished_ || (failure_ && events_ != nullptr);
  if (events_ != nullptr && is_finished_) {
    readers_.wake_all();
    events_->on_end();
  }
}

Step<> Endpoint::until_events_end() {
  while (!is_finished_) {
    WaitQueue::Place place(readers_);
    co_await place;
  }
  check();
}

}  // namespace gyre::net
