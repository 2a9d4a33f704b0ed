// Socket and Pipe are handles to an Endpoint. Their Steps hold the Endpoint, not the handle, which
// may be moved while one waits.

#include <fmt/core.h>

#include <gyre/net/pipe.hpp>
#include <gyre/net/socket.hpp>

#include "net/endpoint.hpp"

namespace gyre::net {
namespace {

Step<std::string> read_between(Endpoint& endpoint, std::size_t least, std::size_t most) {
  co_await endpoint.fill(std::max<std::size_t>(least, most > 0 ? 1 : 0));
  if (endpoint.waiting() < least) {
    throw Error(Code::unavailable, fmt::format("the connection ended after {} of {} bytes",
                                               endpoint.waiting(), least));
  }
  co_return endpoint.take(most);
}

Step<std::string> read_all(Endpoint& endpoint, std::size_t most) {
  co_await endpoint.fill(std::max(most, most + 1));
  if (endpoint.waiting() > most) {
    throw Error(Code::too_large, fmt::format("the peer has sent more than {} bytes", most));
  }
  if (endpoint.may_be_truncated()) {
    throw Error(Code::unavailable, "the input may be truncated: TLS ended without close_notify");
  }
  co_return endpoint.take(most);
}

Step<> run_events_on(Endpoint& endpoint, PipeEvents& events) {
  const auto stop = [](Endpoint* stopped) { stopped->set_events(nullptr); };
  const std::unique_ptr<Endpoint, decltype(stop)> running(&endpoint);
  endpoint.set_events(&events);
  co_await endpoint.until_events_end();
}

}  // namespace

Socket::Socket(Connection& connection, Duration idle_timeout)
    : endpoint_(std::make_shared<Endpoint>(connection, idle_timeout)) {}

Socket::Socket(Socket&& other) noexcept = default;

Socket& Socket::operator=(Socket&& other) noexcept {
  const Socket replaced(std::move(*this));
  endpoint_ = std::move(other.endpoint_);
  return *this;
}

Socket::~Socket() {
  if (endpoint_.use_count() > 1) {
    endpoint_->drop();
  }
}

Endpoint& Socket::endpoint() const {
  if (!endpoint_) {
    throw Error(Code::internal, "a Socket was used after it had been moved");
  }
  return *endpoint_;
}

Step<std::string> Socket::read(std::size_t most) {
  return read_between(endpoint(), 0, most);
}

Step<std::string> Socket::read_exactly(std::size_t count) {
  return read_between(endpoint(), count, count);
}

Step<std::string> Socket::read_to_end(std::size_t most) {
  return read_all(endpoint(), most);
}

Step<> Socket::write(std::string_view bytes) {
  endpoint().output().append(bytes);
  return endpoint().drained();
}

void Socket::end_output() {
  endpoint().end_output();
}

Step<> Socket::close() {
  return endpoint().close();
}

void Socket::reset() {
  endpoint().reset();
}

void Socket::push(std::unique_ptr<Filter> filter) {
  endpoint().push(std::move(filter));
}

Step<> Socket::handshake() {
  return endpoint().handshake();
}

bool Socket::is_open() const {
  return endpoint_ && endpoint_->is_open();
}

bool Socket::is_reusable() const {
  return endpoint_ && endpoint_->is_reusable();
}

Address Socket::peer_address() const {
  return endpoint().connection().peer_address();
}

Address Socket::local_address() const {
  return Address::local_of(endpoint().connection().descriptor());
}

std::optional<TlsInfo> Socket::tls() const {
  return tls_info_of(endpoint().connection());
}

Socket AnyPipe::release() && {
  socket_.endpoint().set_events(nullptr);
  set_codec(nullptr);
  return std::move(socket_);
}

bool AnyPipe::is_congested() const {
  return socket_.endpoint().is_congested();
}

void AnyPipe::pause() {
  socket_.endpoint().set_paused(true);
}

void AnyPipe::resume() {
  socket_.endpoint().set_paused(false);
}

void AnyPipe::always_read() {
  socket_.endpoint().always_read();
}

void AnyPipe::finish() {
  socket_.endpoint().finish();
}

void AnyPipe::set_events(PipeEvents* events) {
  socket_.endpoint().set_events(events);
}

void AnyPipe::check() const {
  socket_.endpoint().check();
}

void AnyPipe::set_codec(std::unique_ptr<AnyCodec> codec) {
  socket_.endpoint().set_codec(std::move(codec));
}

AnyCodec& AnyPipe::codec() const {
  return socket_.endpoint().codec();
}

Step<bool> AnyPipe::decode_next() {
  return socket_.endpoint().decode_next();
}

Buffer& AnyPipe::output() {
  return socket_.endpoint().output();
}

Step<> AnyPipe::drained() {
  return socket_.endpoint().drained();
}

Step<> AnyPipe::run_events(PipeEvents& events) {
  return run_events_on(socket_.endpoint(), events);
}

}  // namespace gyre::net
