#include "load/transport.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

#include <cstring>
#include <stdexcept>

namespace bench {
namespace {

[[noreturn]] void fail(const char* action) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(
      fmt::format("{}: {}", action, reason != nullptr ? reason : std::strerror(errno)));
}

}  // namespace

TlsContext make_tls_context() {
  TlsContext context(SSL_CTX_new(TLS_client_method()));
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_128_GCM_SHA256") != 1 ||
      SSL_CTX_set1_groups_list(context.get(), "X25519") != 1) {
    fail("setting up TLS");
  }
  // A reply's own framing shows whether it is whole.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

Transport::Transport(const Route& route) {
  // Closing with a reset leaves neither end in TIME_WAIT, where it would use up the ephemeral
  // ports and slow whichever server is measured next.
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  if (route.source) {
    // Left to `connect`, the choice of a port is quick however many are taken.
    set_option(socket_, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    checked(bind(socket_.number(), route.source->data(), route.source->size()), "bind");
  }
  const int result = connect(socket_.number(), route.server.data(), route.server.size());
  if (result < 0 && errno != EINPROGRESS) {
    checked(result, "connect");
  }
  if (route.tls) {
    tls_.reset(SSL_new(route.tls.get()));
    if (!tls_ || SSL_set_fd(tls_.get(), socket_.number()) != 1) {
      fail("starting TLS");
    }
    SSL_set_connect_state(tls_.get());
  }
}

std::size_t Transport::write(std::string_view bytes) {
  if (!tls_) {
    const ssize_t sent = send(socket_.number(), bytes.data(), bytes.size(), 0);
    return sent < 0 && errno == EAGAIN ? 0 : checked(sent, "send");
  }
  std::size_t sent = 0;
  if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &sent) != 1 && !must_wait("TLS write")) {
    throw std::runtime_error("the server closed a connection before it had been asked");
  }
  return sent;
}

std::optional<std::string_view> Transport::read(std::span<char> scratch) {
  if (!tls_) {
    const ssize_t size = recv(socket_.number(), scratch.data(), scratch.size(), 0);
    if (size < 0 && errno == EAGAIN) {
      return std::nullopt;
    }
    return std::string_view(scratch.data(), checked(size, "recv"));
  }
  std::size_t size = 0;
  if (SSL_read_ex(tls_.get(), scratch.data(), scratch.size(), &size) != 1 &&
      must_wait("TLS read")) {
    return std::nullopt;
  }
  return std::string_view(scratch.data(), size);
}

bool Transport::must_wait(const char* action) const {
  switch (SSL_get_error(tls_.get(), 0)) {
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE:
      return true;
    case SSL_ERROR_ZERO_RETURN:
      return false;
    default:
      fail(action);
  }
}

}  // namespace bench
