#include "net/openssl.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "reflect/setting.hpp"

namespace gyre::net::openssl {
namespace {

[[noreturn]] void refuse(const Path& path, std::string_view problem) {
  ERR_clear_error();
  throw Error(Code::invalid_argument, fmt::format("{} {}", path.text, problem));
}

}  // namespace

Owned<BIO> open_text(std::string_view text) {
  return Owned<BIO>(BIO_new_mem_buf(text.begin(), static_cast<int>(text.size())));
}

int no_password(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) {
  return -1;
}

std::string take_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

Owned<SSL_CTX> make_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context(SSL_CTX_new(method));
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1 ||
      SSL_CTX_set_cipher_list(context.get(), "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20") !=
          1 ||
      SSL_CTX_set_ciphersuites(
          context.get(),
          "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") != 1) {
    throw Error(Code::internal, "cannot set up TLS: " + take_reason());
  }
  SSL_CTX_set_security_level(context.get(), 2);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                         SSL_OP_PRIORITIZE_CHACHA);
  // An idle connection would otherwise keep 34 KB of buffers.
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

std::string read_pem_file(const Path& path) {
  std::string text = reflect::read_file(path.text, "cannot read " + path.text);
  if (!text.contains("-----BEGIN ")) {
    refuse(path, "is not a PEM file; convert it with the openssl command");
  }
  // What lies around the blocks, such as a subject's name, may be in any encoding.
  std::erase_if(text, [](char byte) { return static_cast<unsigned char>(byte) > 0x7f; });
  return text;
}

Owned<STACK_OF(X509)> parse_certificates(std::string_view pem, const Path& path) {
  ERR_clear_error();
  const Owned<BIO> source = open_text(pem);
  Owned<STACK_OF(X509)> certificates(sk_X509_new_null());
  while (X509* certificate = PEM_read_bio_X509(source.get(), nullptr, no_password, nullptr)) {
    sk_X509_push(certificates.get(), certificate);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    refuse(path, "holds a damaged certificate: " + take_reason());
  }
  if (sk_X509_num(certificates.get()) == 0) {
    refuse(path, "holds no certificate");
  }
  ERR_clear_error();
  return certificates;
}

void trust(SSL_CTX* context, const STACK_OF(X509) * authorities) {
  for (int index = 0; index < sk_X509_num(authorities); ++index) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_value(authorities, index));
  }
}

Identity::Identity(SSL_CTX* context, std::string_view cert_pem, const Path& cert_path,
                   std::string_view key_pem, const Path& key_path)
    : chain(parse_certificates(cert_pem, cert_path)),
      leaf(sk_X509_shift(chain.get())),
      key(PEM_read_bio_PrivateKey(open_text(key_pem).get(), nullptr, no_password, nullptr)) {
  if (!key) {
    refuse(key_path, "holds no private key, or one that needs a password");
  }
  if (X509_check_private_key(leaf.get(), key.get()) != 1) {
    refuse(key_path, "is not the key of the first certificate in " + cert_path.text);
  }
  if (!apply_to(Owned<SSL>(SSL_new(context)).get())) {
    refuse(cert_path, "cannot be used: " + take_reason());
  }
}

bool Identity::apply_to(SSL* connection) const {
  return SSL_use_cert_and_key(connection, leaf.get(), key.get(), chain.get(), 1) == 1;
}

std::string encode_protocols(const std::vector<std::string>& names) {
  std::string encoded;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > 255) {
      throw Error(Code::invalid_argument, "an ALPN name has 1 to 255 bytes");
    }
    encoded += static_cast<char>(name.size()) + name;
  }
  return encoded;
}

}  // namespace gyre::net::openssl
