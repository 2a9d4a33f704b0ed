#include "nats/line.hpp"

#include <fmt/core.h>

#include <charconv>

#include <gyre/core/loop.hpp>

#include "core/backoff.hpp"
#include "core/random.hpp"
#include "net/endpoint.hpp"
#include "reflect/wording.hpp"

namespace gyre::nats {
namespace {

using Kind = Utterance::Kind;

constexpr std::size_t most_asked = 100'000;
constexpr std::size_t most_unsent = std::size_t{256} << 20;
// That of the replies to `ask`.
constexpr std::uint64_t reply_subscription = 0;

}  // namespace

Line::Inbox::Inbox(Line& line)
    : line_(line), id_(++line.last_id_), subject_(fmt::format("{}.{}", line.prefix_, id_)) {
  line.inboxes_[id_] = this;
  line.write(fmt::format("SUB {} {}\r\n", subject_, id_));
}

Line::Inbox::~Inbox() {
  unsubscribe();
  line_.inboxes_.erase(id_);
}

void Line::Inbox::unsubscribe() {
  if (std::exchange(is_subscribed_, false) && is_open()) {
    line_.write(fmt::format("UNSUB {}\r\n", id_));
  }
}

Line::Line(Loop& loop, const Options& options)
    : loop_(loop), options_(options), dialer_(options), connecting_(loop) {}

Step<> Line::open() {
  if (connecting_.size() == 0) {
    connecting_.adopt(stay_connected());
  }
  while (!is_open()) {
    if (is_refused_) {
      throw Error(Code::internal, trouble_);
    }
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

Step<> Line::stay_connected() {
  for (Backoff backoff(Duration(10), Duration(500));;) {
    try {
      Dialed dialed = co_await dialer_.dial();
      socket_.emplace(std::move(dialed.socket));
      max_payload_ = dialed.max_payload;
      backoff.reset();
      co_await listen();
    } catch (const Error& error) {
      lose(error);
    }
    co_await backoff.pause_with_jitter();
  }
}

// It always reads, since the server drops a client that falls behind.
Step<> Line::listen() {
  net::Endpoint& endpoint = socket_->endpoint();
  endpoint.always_read();
  endpoint.always_write();
  prefix_ = fmt::format("_INBOX.{:016x}{:016x}", draw_random(), draw_random());
  write(fmt::format("SUB {}.reply.* {}\r\n", prefix_, reply_subscription));
  is_refused_ = false;
  trouble_ = "NATS does not answer";
  has_heard_ = true;
  on_timer();
  waiters_.wake_all();
  for (Decoder decoder;;) {
    const net::Decoded<Utterance> decoded = co_await peek_utterance(*socket_, decoder);
    has_heard_ = true;
    take(*decoded.message);
    endpoint.skip(decoded.used);
  }
}

void Line::take(const Utterance& utterance) {
  if (utterance.kind == Kind::message && utterance.subscription == reply_subscription) {
    const std::string_view number = utterance.subject.substr(utterance.subject.rfind('.') + 1);
    std::uint64_t id = 0;
    std::from_chars(number.begin(), number.end(), id);
    if (const auto entry = asked_.extract(id)) {
      entry.mapped()->reply = {utterance.status, std::string(utterance.text)};
      entry.mapped()->answered.wake();
    }
  } else if (utterance.kind == Kind::message) {
    if (const auto found = inboxes_.find(utterance.subscription); found != inboxes_.end()) {
      found->second->on_message(utterance);
    }
  } else if (utterance.kind == Kind::ping) {
    write("PONG\r\n");
  } else if (utterance.kind == Kind::pong) {
    ++pongs_;
    waiters_.wake_all();
  } else if (utterance.kind == Kind::error) {
    // Such as a subject that this login may not use. The request at fault gets no reply.
    trouble_ = "NATS answered " + reflect::valid_text(utterance.text, 300);
  }
}

void Line::on_timer() {
  if (!std::exchange(has_heard_, false)) {
    socket_->reset();
    return;
  }
  write("PING\r\n");
  ++pings_;
  loop_.set_timer(*this, options_.timeout);
}

void Line::lose(const Error& cause) {
  const bool was_open = socket_.has_value();
  trouble_ = was_open && !is_set() ? "NATS was silent for " + to_text(options_.timeout)
             : was_open            ? "the connection to NATS was lost: " + cause.message()
                                   : cause.message();
  is_refused_ = !was_open && cause.code() == Code::internal;
  socket_.reset();
  cancel_timer();
  pongs_ = pings_;
  for (const auto& [id, asked] : std::exchange(asked_, {})) {
    asked->answered.wake();
  }
  for (const auto& [id, inbox] : std::exchange(inboxes_, {})) {
    inbox->on_lost();
  }
  waiters_.wake_all();
}

void Line::write(std::string_view text) {
  if (is_open()) {
    socket_->endpoint().output().append(text);
  }
}

void Line::post(const Outgoing& message, std::string_view reply_to) {
  if (is_open()) {
    write_message(socket_->endpoint().output(), message, reply_to);
  }
}

Step<std::optional<Line::Reply>> Line::ask(Outgoing request) {
  if (!is_open()) {
    co_return std::nullopt;
  }
  if (const std::size_t unsent = socket_->endpoint().connection().unsent();
      asked_.size() >= most_asked || unsent >= most_unsent) {
    throw Error(Code::overloaded,
                fmt::format("NATS is behind by {} requests and {} bytes", asked_.size(), unsent));
  }
  const std::uint64_t id = ++last_id_;
  Asked asked;
  const auto forget = [this, id](Asked* /*own*/) { asked_.erase(id); };
  const std::unique_ptr<Asked, decltype(forget)> listed(asked_[id] = &asked, forget);
  post(request, fmt::format("{}.reply.{}", prefix_, id));
  co_await asked.answered;
  co_return std::move(asked.reply);
}

Step<> Line::flush() {
  if (is_open()) {
    write("PING\r\n");
    for (const std::uint64_t awaited = ++pings_; pongs_ < awaited;) {
      WaitQueue::Place place(waiters_);
      co_await place;
    }
  }
}

}  // namespace gyre::nats
