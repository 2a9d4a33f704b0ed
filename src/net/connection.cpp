#include <algorithm>
#include <cerrno>

#include <gyre/core/loop.hpp>
#include <gyre/net/connection.hpp>

#include "net/proxy_header.hpp"

namespace gyre::net {
namespace {

constexpr Duration linger_time = std::chrono::seconds(5);
constexpr Duration linger_time_when_stopping{500};
constexpr Duration longest_gap_between_turns{1};

class Lingering final : public Protocol {
  std::size_t on_input(Connection& /*connection*/, std::span<char> bytes) override {
    return bytes.size();
  }
  void on_shutdown(Connection& connection) override {
    connection.set_timeout(linger_time_when_stopping);
  }
};

constinit Lingering lingering;

}  // namespace

void Protocol::on_input_ended(Connection& connection) {
  connection.close();
}

void Protocol::on_timeout(Connection& connection) {
  connection.close();
}

void Protocol::on_shutdown(Connection& connection) {
  connection.close();
}

Connection::Connection(Connections& owner, Descriptor socket)
    : Stream(owner.loop_, std::move(socket)), owner_(owner), protocol_(&lingering) {}

// A later expiry leaves the timer alone; when it fires, it is set for the rest of the time.
void Connection::set_timeout(Duration span) {
  expiry_ = later(loop().now(), span);
  if (!is_set() || expiry_ < due()) {
    loop().set_timer(*this, expiry_);
  }
}

void Connection::linger() {
  set_protocol(lingering);
  seal_filters();
  end_output();
  resume_input();
  set_timeout(is_shutting_down() ? linger_time_when_stopping : linger_time);
}

void Connection::on_timer() {
  if (expiry_ > loop().now()) {
    loop().set_timer(*this, expiry_);
  } else if ((protocol_->is_punctual(*this) || !is_waiting_on_reader()) && is_open()) {
    protocol_->on_timeout(*this);
  }
}

// A slow reader is not an idle one. The kernel's send buffer can hide its progress for minutes, so
// progress is measured in bytes acknowledged.
bool Connection::is_waiting_on_reader() {
  const std::size_t backlog = undelivered();
  const auto delivered = static_cast<std::uint32_t>(sent_total() - (backlog - unsent()));
  const bool has_advanced = std::exchange(delivered_mark_, delivered) != delivered;
  const bool was_delivering = std::exchange(was_delivering_, backlog > 0);
  if (backlog == 0 && !was_delivering) {
    return false;
  }
  if (backlog > 0 && was_delivering && !has_advanced) {
    abort(ETIMEDOUT);
  } else {
    set_timeout(owner_.stall_timeout_);
  }
  return true;
}

std::size_t Connection::on_input(std::span<char> bytes) {
  return protocol_->on_input(*this, bytes);
}

void Connection::on_input_ended() {
  protocol_->on_input_ended(*this);
}

void Connection::on_drained() {
  protocol_->on_drained(*this);
}

void Connection::on_established() {
  protocol_->on_established(*this);
}

Address Connection::peer_address() const {
  const auto* header = filters() != nullptr ? filters()->find<ProxyHeader>() : nullptr;
  return header != nullptr && header->source() ? *header->source() : Address::peer_of(descriptor());
}

void Connection::move_to(std::optional<std::uint16_t> slot, std::string_view already_read) {
  if (slot) {
    owner_.destinations_[this] = *slot;
  }
  set_protocol(lingering);
  leave(already_read);
}

void Connection::on_left(Descriptor socket, std::string_view unread) {
  const auto destination = owner_.destinations_.extract(this);
  owner_.on_departure({std::move(socket), unread, listener,
                       destination ? std::optional(destination.mapped()) : std::nullopt});
}

void Connection::on_closed(int error) {
  Connections& owner = owner_;
  owner.destinations_.erase(this);
  const int number = closed_descriptor();
  protocol_->on_closed(*this, error);
  delete this;
  --owner.size_;
  if (owner.on_closed_) {
    owner.on_closed_(number);
  }
}

Connections::Connections(Loop& loop, Duration stall_timeout, OnClosed on_closed)
    : loop_(loop), stall_timeout_(stall_timeout), on_closed_(std::move(on_closed)) {}

Connections::~Connections() {
  while (Connection* connection = connections_.pop_front()) {
    connection->protocol_->on_closed(*connection, ECONNABORTED);
    delete connection;
  }
}

Connection& Connections::add(Descriptor socket) {
  auto* connection = new Connection(*this, std::move(socket));
  connection->has_had_turn_ = phase_ != Phase::serving;
  connections_.push_back(*connection);
  ++size_;
  return *connection;
}

void Connections::abort_all() {
  for (Connection& connection : connections_) {
    connection.abort(ECONNABORTED);
  }
}

void Connections::make_way() {
  is_making_way_ = true;
  tell_of_shutdown();
}

void Connections::shut_down(Duration spread) {
  is_making_way_ = false;
  if (spread <= Duration::zero() || size_ == 0 || phase_ == Phase::all_told) {
    tell_of_shutdown();
  } else if (phase_ == Phase::serving) {
    phase_ = Phase::telling_in_turn;
    const auto count = static_cast<std::int64_t>(size_);
    turns_ = {loop_.now(), std::min(spread, count * longest_gap_between_turns), count};
    tell_those_due();
  }
}

// It goes by the clock, so a busy loop tells more at a time, and still ends within the span.
void Connections::tell_those_due() {
  const auto elapsed = std::chrono::floor<Duration>(loop_.now() - turns_.start);
  const std::int64_t due = 1 + (turns_.count * elapsed / turns_.span);
  while (!connections_.empty() && !connections_.front().has_had_turn_) {
    if (turns_.taken >= due) {
      loop_.set_timer(turn_timer_, longest_gap_between_turns);
      return;
    }
    ++turns_.taken;
    Connection& connection = connections_.front();
    connections_.push_back(connection);
    connection.has_had_turn_ = true;
    connection.protocol_->on_shutdown(connection);
  }
  phase_ = Phase::all_told;
}

void Connections::tell_of_shutdown() {
  phase_ = Phase::all_told;
  turn_timer_.cancel_timer();
  for (Connection& connection : connections_) {
    connection.protocol_->on_shutdown(connection);
  }
}

}  // namespace gyre::net
