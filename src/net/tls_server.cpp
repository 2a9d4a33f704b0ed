#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include <gyre/net/tls.hpp>

#include "net/tls_filter.hpp"

namespace gyre::net {
namespace {

using openssl::bytes_of;
using openssl::Owned;

constexpr std::chrono::seconds ticket_period = std::chrono::hours(12);

using Digest = std::array<unsigned char, 32>;

Digest derive(const std::string& secret, const std::string& label) {
  Digest digest{};
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), bytes_of(label), label.size(),
       digest.data(), nullptr);
  return digest;
}

// A function of the secret and the time, so that all workers change keys together without talking.
struct TicketKeys {
  TicketKeys(const std::string& secret, std::int64_t period)
      : name(derive(secret, fmt::format("name {}", period))),
        cipher(derive(secret, fmt::format("cipher {}", period))),
        mac(derive(secret, fmt::format("mac {}", period))) {}

  Digest name;
  Digest cipher;
  Digest mac;
};

/// One version of a server's certificates. A connection keeps the one that it began with.
class Configuration {
 public:
  Configuration(const TlsServerOptions& options, const TlsCredentials& credentials,
                std::string ticket_secret)
      : context_(openssl::make_context(TLS_server_method())),
        protocols_(openssl::encode_protocols(options.alpn)),
        ticket_secret_(std::move(ticket_secret)) {
    SSL_CTX* context = context_.get();
    for (const TlsCredentials::Pair& pair : credentials.pairs) {
      const KeyPair paths = identities_.empty() ? KeyPair{options.cert, options.key}
                                                : options.more.at(identities_.size() - 1);
      identities_.emplace_back(context, pair.cert, paths.cert, pair.key, paths.key);
    }
    SSL_CTX_set_app_data(context, this);
    SSL_CTX_set_cert_cb(context, choose_identity, this);
    if (!protocols_.empty()) {
      SSL_CTX_set_alpn_select_cb(context, choose_protocol, this);
    }
    if (credentials.client_ca) {
      ask_for_client_certificates(*credentials.client_ca, options);
    }

    // A session is resumed only under the rules for clients that it was made under.
    const Digest rules = derive(credentials.client_ca.value_or(""),
                                options.client_cert_optional ? "optional" : "required");
    SSL_CTX_set_session_id_context(context, rules.data(), rules.size());
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_timeout(context, ticket_period.count());
    SSL_CTX_set_tlsext_ticket_key_evp_cb(context, set_ticket_keys);
    SSL_CTX_set_session_ticket_cb(context, stamp_ticket, judge_ticket, nullptr);
  }

  Owned<SSL> make_connection() const {
    Owned<SSL> connection(SSL_new(context_.get()));
    SSL_set_accept_state(connection.get());
    return connection;
  }

 private:
  void ask_for_client_certificates(const std::string& pem, const TlsServerOptions& options) {
    const auto authorities = openssl::parse_certificates(pem, *options.client_ca);
    openssl::trust(context_.get(), authorities.get());
    for (int index = 0; index < sk_X509_num(authorities.get()); ++index) {
      SSL_CTX_add_client_CA(context_.get(), sk_X509_value(authorities.get(), index));
    }
    const int demand = options.client_cert_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | demand, nullptr);
  }

  static int choose_identity(SSL* connection, void* self) {
    const auto& identities = static_cast<const Configuration*>(self)->identities_;
    const char* name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
    const auto named = std::ranges::find_if(identities, [&](const openssl::Identity& identity) {
      return identities.size() == 1 ||
             (name != nullptr && X509_check_host(identity.leaf.get(), name, 0, 0, nullptr) == 1);
    });
    return (named != identities.end() ? *named : identities.front()).apply_to(connection) ? 1 : 0;
  }

  static int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* size,
                             const unsigned char* offered, unsigned offered_size, void* self) {
    const std::string& own = static_cast<const Configuration*>(self)->protocols_;
    const int result =
        SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, bytes_of(own),
                              static_cast<unsigned>(own.size()), offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  static std::optional<std::time_t> stamp_of(SSL_SESSION* session) {
    void* data = nullptr;
    std::size_t size = 0;
    SSL_SESSION_get0_ticket_appdata(session, &data, &size);
    return size == sizeof(std::time_t) ? std::optional(*static_cast<std::time_t*>(data))
                                       : std::nullopt;
  }

  // Each resumption gets a new ticket, so a ticket bears the time of the full handshake. Without
  // that, a client could go on resuming long after its certificate had expired.
  static int stamp_ticket(SSL* connection, void* /*data*/) {
    SSL_SESSION* session = SSL_get0_session(connection);
    const std::time_t now = std::time(nullptr);
    return stamp_of(session) ? 1 : SSL_SESSION_set1_ticket_appdata(session, &now, sizeof now);
  }

  static SSL_TICKET_RETURN judge_ticket(SSL* /*connection*/, SSL_SESSION* session,
                                        const unsigned char* /*name*/, std::size_t /*name_size*/,
                                        SSL_TICKET_STATUS status, void* /*data*/) {
    if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) {
      return SSL_TICKET_RETURN_IGNORE_RENEW;
    }
    const X509* peer = SSL_SESSION_get0_peer(session);
    const bool is_fresh =
        std::time(nullptr) - stamp_of(session).value_or(0) < ticket_period.count() &&
        (peer == nullptr || X509_cmp_current_time(X509_get0_notAfter(peer)) > 0);
    return is_fresh ? SSL_TICKET_RETURN_USE_RENEW : SSL_TICKET_RETURN_IGNORE_RENEW;
  }

  // Returns 0 for a ticket that is too old, 1 for success, and 2 to have the ticket replaced, which
  // TLS 1.3 clients need since they use each once (SSL_CTX_set_tlsext_ticket_key_evp_cb(3)).
  static int set_ticket_keys(SSL* connection, unsigned char* name, unsigned char* vector,
                             EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac, int is_sealing) {
    constexpr std::size_t name_size = 16;
    const auto* self =
        static_cast<const Configuration*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
    const std::int64_t period = std::chrono::system_clock::now().time_since_epoch() / ticket_period;
    TicketKeys keys(self->ticket_secret_, period);
    if (is_sealing == 1) {
      std::memcpy(name, keys.name.data(), name_size);
      if (RAND_bytes(vector, EVP_MAX_IV_LENGTH) != 1) {
        return -1;
      }
    } else if (std::memcmp(name, keys.name.data(), name_size) != 0) {
      keys = TicketKeys(self->ticket_secret_, period - 1);
      if (std::memcmp(name, keys.name.data(), name_size) != 0) {
        return 0;
      }
    }
    const std::array parameters{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, keys.mac.data(), keys.mac.size()),
        OSSL_PARAM_construct_end()};
    if (EVP_MAC_CTX_set_params(mac, parameters.data()) != 1 ||
        EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, keys.cipher.data(), vector,
                          is_sealing) != 1) {
      return -1;
    }
    return is_sealing == 1 ? 1 : 2;
  }

  Owned<SSL_CTX> context_;
  std::vector<openssl::Identity> identities_;
  std::string protocols_;
  std::string ticket_secret_;
};

}  // namespace

TlsCredentials TlsCredentials::read(const TlsServerOptions& options) {
  using openssl::read_pem_file;
  TlsCredentials credentials{{{read_pem_file(options.cert), read_pem_file(options.key)}}};
  for (const KeyPair& paths : options.more) {
    credentials.pairs.push_back({read_pem_file(paths.cert), read_pem_file(paths.key)});
  }
  if (options.client_ca) {
    credentials.client_ca = read_pem_file(*options.client_ca);
  }
  return credentials;
}

struct TlsServer::State {
  TlsServerOptions options;
  std::string ticket_secret;
  std::mutex lock;
  std::shared_ptr<const Configuration> current;
};

TlsServer::TlsServer(const TlsServerOptions& options)
    : TlsServer(options, TlsCredentials::read(options), make_ticket_secret()) {}

TlsServer::TlsServer(const TlsServerOptions& options, const TlsCredentials& credentials,
                     std::string ticket_secret)
    : state_(std::make_shared<State>(options, std::move(ticket_secret))) {
  reload(credentials);
}

void TlsServer::reload() const {
  reload(TlsCredentials::read(state_->options));
}

void TlsServer::reload(const TlsCredentials& credentials) const {
  auto next = std::make_shared<Configuration>(state_->options, credentials, state_->ticket_secret);
  const std::scoped_lock guard(state_->lock);
  state_->current = std::move(next);
}

std::unique_ptr<Filter> TlsServer::filter() const {
  const std::scoped_lock guard(state_->lock);
  return std::make_unique<TlsFilter>(state_->current->make_connection(), state_->current);
}

std::string TlsServer::make_ticket_secret() {
  Digest bytes{};
  if (RAND_priv_bytes(bytes.data(), bytes.size()) != 1) {
    throw Error(Code::internal, "cannot make a secret: " + openssl::take_reason());
  }
  std::string text;
  for (const unsigned char byte : bytes) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

}  // namespace gyre::net
