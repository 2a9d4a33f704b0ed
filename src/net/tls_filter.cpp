#include "net/tls_filter.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <array>

#include <gyre/net/connection.hpp>

namespace gyre::net {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t most_per_decode = 4 * record_size;

std::string or_empty(const char* text) {
  return text != nullptr ? text : "";
}

std::string subject_of(const X509* certificate) {
  const openssl::Owned<BIO> out(BIO_new(BIO_s_mem()));
  X509_NAME_print_ex(out.get(), X509_get_subject_name(certificate), 0,
                     XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, text + size};
}

}  // namespace

const BIO_METHOD* TlsFilter::bio_method() {
  static const BIO_METHOD* const shared = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "gyre");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* data, std::size_t size, std::size_t* count) {
      std::string_view& input = static_cast<TlsFilter*>(BIO_get_data(bio))->input_;
      *count = input.copy(data, size);
      input.remove_prefix(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) {
        BIO_set_retry_read(bio);
      }
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(method,
                          [](BIO* bio, const char* data, std::size_t size, std::size_t* count) {
                            static_cast<TlsFilter*>(BIO_get_data(bio))->wire_->append({data, size});
                            *count = size;
                            return 1;
                          });
    BIO_meth_set_ctrl(
        method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }();
  return shared;
}

TlsFilter::TlsFilter(openssl::Owned<SSL> connection, std::shared_ptr<const void> keep_alive)
    : keep_alive_(std::move(keep_alive)), connection_(std::move(connection)) {
  BIO* bio = BIO_new(bio_method());
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(connection_.get(), bio, bio);
}

// OpenSSL would bar the session from being resumed, which TLS has not asked for since 1.1.
TlsFilter::~TlsFilter() {
  if (!has_failed_) {
    SSL_set_shutdown(connection_.get(), SSL_SENT_SHUTDOWN);
  }
}

void TlsFilter::aim(std::string_view input, Buffer& wire) {
  input_ = input;
  wire_ = &wire;
  // SSL_get_error trusts the thread's queue, in which other code may have left something.
  if (ERR_peek_error() != 0) {
    ERR_clear_error();
  }
}

void TlsFilter::check(int result) {
  const int problem = SSL_get_error(connection_.get(), result);
  if (problem == SSL_ERROR_ZERO_RETURN) {
    ending_ = Ending::seen;
  } else if (problem != SSL_ERROR_WANT_READ) {
    has_failed_ = true;
    std::string reason = openssl::take_reason();
    const long verdict = SSL_get_verify_result(connection_.get());
    if (verdict != X509_V_OK && SSL_get_verify_mode(connection_.get()) != SSL_VERIFY_NONE) {
      reason += fmt::format(" ({})", X509_verify_cert_error_string(verdict));
    }
    throw Error(Code::unavailable, "TLS failed: " + reason);
  }
}

void TlsFilter::shake_hands() {
  const int result = SSL_do_handshake(connection_.get());
  is_established_ = result == 1;
  if (!is_established_) {
    check(result);
  }
}

void TlsFilter::decode(std::string_view& input, Buffer& plain, Buffer& wire) {
  const auto has_input = [this] {
    return ending_ != Ending::seen && (!input_.empty() || SSL_has_pending(connection_.get()) == 1);
  };
  input_ = input;
  if (!has_input()) {
    return;
  }
  aim(input, wire);
  if (!is_established_) {
    shake_hands();
  }
  // Not into `plain` itself, where room for a whole record would be kept behind each short message.
  std::array<char, record_size> record;
  for (std::size_t total = 0; is_established_ && total < most_per_decode && has_input();) {
    std::size_t size = 0;
    if (SSL_read_ex(connection_.get(), record.data(), record.size(), &size) != 1) {
      check(0);
      break;
    }
    plain.append({record.data(), size});
    total += size;
  }
  input = ending_ == Ending::seen ? std::string_view() : input_;
}

void TlsFilter::encode(Buffer& plain, Buffer& wire) {
  if (!is_established_ && SSL_is_server(connection_.get()) == 0 &&
      SSL_in_before(connection_.get()) == 1) {
    aim({}, wire);
    shake_hands();
  }
  if (!is_established_ || plain.empty()) {
    return;
  }
  aim({}, wire);
  constexpr std::size_t overhead_per_record = 32;
  wire.prepare(plain.size() + ((plain.size() / record_size + 1) * overhead_per_record));
  std::size_t size = 0;
  if (SSL_write_ex(connection_.get(), plain.data(), plain.size(), &size) != 1) {
    has_failed_ = true;
    throw Error(Code::unavailable, "TLS failed: " + openssl::take_reason());
  }
  plain.clear();
}

// The peer's close_notify is not waited for (RFC 8446 6.1).
void TlsFilter::end_output(Buffer& wire) {
  if (is_established_) {
    aim({}, wire);
    SSL_shutdown(connection_.get());
  }
}

TlsInfo TlsFilter::info() const {
  SSL* connection = connection_.get();
  const unsigned char* protocol = nullptr;
  unsigned protocol_size = 0;
  SSL_get0_alpn_selected(connection, &protocol, &protocol_size);
  TlsInfo info{.version = SSL_get_version(connection),
               .cipher = SSL_get_cipher_name(connection),
               .alpn = {protocol, protocol + protocol_size},
               .server_name = or_empty(SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name)),
               .is_resumed = SSL_session_reused(connection) == 1};
  const X509* certificate = SSL_get0_peer_certificate(connection);
  if (certificate != nullptr && SSL_get_verify_result(connection) == X509_V_OK) {
    info.peer_subject = subject_of(certificate);
  }
  return info;
}

bool TlsFilter::is_peer_named(const std::string& name) const {
  X509* certificate = SSL_get0_peer_certificate(connection_.get());
  return certificate != nullptr && SSL_get_verify_result(connection_.get()) == X509_V_OK &&
         X509_check_host(certificate, name.data(), name.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
                         nullptr) == 1;
}

std::optional<TlsInfo> tls_info_of(const Connection& connection) {
  const FilterStack* filters = connection.filters();
  const auto* filter = filters != nullptr ? filters->find<TlsFilter>() : nullptr;
  if (filter == nullptr || !filter->is_established()) {
    return std::nullopt;
  }
  return filter->info();
}

}  // namespace gyre::net
