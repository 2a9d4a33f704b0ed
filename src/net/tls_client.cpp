#include <openssl/x509v3.h>

#include <map>
#include <mutex>

#include <gyre/net/address.hpp>
#include <gyre/net/tls.hpp>

#include "net/tls_filter.hpp"

namespace gyre::net {

using openssl::Owned;

struct TlsClient::State {
  /// What a connection's callback needs.
  struct Visit {
    std::shared_ptr<State> state;
    std::string server_name;
  };

  static int keep_session(SSL* connection, SSL_SESSION* session) {
    constexpr std::size_t most_sessions = 1024;
    const auto& [state, name] = *static_cast<const Visit*>(SSL_get_app_data(connection));
    const std::scoped_lock guard(state->lock);
    if (state->sessions.size() >= most_sessions) {
      state->sessions.erase(state->sessions.begin());
    }
    state->sessions[name].reset(session);
    return 1;
  }

  // A session is used once, so that connections cannot be linked by it (RFC 8446 C.4).
  Owned<SSL_SESSION> take_session(const std::string& name) {
    const std::scoped_lock guard(lock);
    auto entry = sessions.extract(name);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  Owned<SSL_CTX> context = openssl::make_context(TLS_client_method());
  std::optional<openssl::Identity> identity;
  std::mutex lock;
  /// By the name that was verified.
  std::map<std::string, Owned<SSL_SESSION>> sessions;
};

TlsClient::TlsClient(const TlsClientOptions& options)
    : state_(std::make_shared<State>()), protocols_(openssl::encode_protocols(options.alpn)) {
  using openssl::read_pem_file;
  SSL_CTX* context = state_->context.get();
  if (options.ca) {
    openssl::trust(context,
                   openssl::parse_certificates(read_pem_file(*options.ca), *options.ca).get());
  } else if (!options.insecure_skip_verify) {
    SSL_CTX_set_default_verify_paths(context);
  }
  SSL_CTX_set_verify(context, options.insecure_skip_verify ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                     nullptr);
  if (const auto& paths = options.identity) {
    state_->identity.emplace(context, read_pem_file(paths->cert), paths->cert,
                             read_pem_file(paths->key), paths->key);
  }
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
  SSL_CTX_sess_set_new_cb(context, State::keep_session);
}

TlsClient TlsClient::offering(const std::vector<std::string>& alpn) const {
  TlsClient copy = *this;
  copy.protocols_ = openssl::encode_protocols(alpn);
  return copy;
}

std::unique_ptr<Filter> TlsClient::filter(const std::string& server_name) const {
  Owned<SSL> connection(SSL_new(state_->context.get()));
  SSL* raw = connection.get();
  // OpenSSL would take an empty name as any name, and one with a leading dot as any subdomain.
  const std::string name = server_name.substr(0, server_name.find_last_not_of('.') + 1);
  bool is_set = !name.empty() && !name.starts_with('.') && !name.contains('\0');
  if (Address::from_ip(name, 0)) {
    is_set = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(raw), name.c_str()) == 1;
  } else if (is_set) {
    SSL_set_hostflags(raw,
                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    is_set =
        SSL_set1_host(raw, name.c_str()) == 1 && SSL_set_tlsext_host_name(raw, name.c_str()) == 1;
  }
  if (!is_set) {
    throw Error(Code::internal, "TLS needs the server's host name or IP address; set server_name");
  }
  if (state_->identity) {
    state_->identity->apply_to(raw);
  }
  SSL_set_alpn_protos(raw, openssl::bytes_of(protocols_), static_cast<unsigned>(protocols_.size()));
  SSL_set_session(raw, state_->take_session(name).get());
  SSL_set_connect_state(raw);
  auto visit = std::make_shared<State::Visit>(state_, name);
  SSL_set_app_data(raw, visit.get());
  return std::make_unique<TlsFilter>(std::move(connection), std::move(visit));
}

}  // namespace gyre::net
