#include "http/jwt_key.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include <algorithm>

#include "reflect/base64.hpp"

namespace gyre::http {
namespace {

using net::openssl::bytes_of;
using net::openssl::Owned;

constexpr std::size_t hash_size = 32;
/// Of a coordinate of P-256, and of each half of its signature.
constexpr int curve_size = 32;
constexpr std::size_t curve_pair_size = 64;

template <class Type, auto Free>
using Held = std::unique_ptr<Type, decltype([](Type* object) { Free(object); })>;
using Number = Held<BIGNUM, BN_free>;
using Signature = Held<ECDSA_SIG, ECDSA_SIG_free>;
using Digest = Held<EVP_MD_CTX, EVP_MD_CTX_free>;
using Parameters = Held<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free>;

unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

Number to_number(std::string_view bytes) {
  return Number(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr));
}

std::string decoded(const std::optional<std::string>& member) {
  return reflect::decode_base64(member.value_or("")).value_or("");
}

// A token has the two numbers side by side, and OpenSSL has them in DER (RFC 7518 3.4).
std::string to_der(std::string_view halves) {
  const Signature signature(ECDSA_SIG_new());
  ECDSA_SIG_set0(signature.get(), to_number(halves.substr(0, curve_size)).release(),
                 to_number(halves.substr(curve_size)).release());
  std::string der(std::max(i2d_ECDSA_SIG(signature.get(), nullptr), 0), '\0');
  unsigned char* room = room_in(der);
  i2d_ECDSA_SIG(signature.get(), &room);
  return der;
}

std::string from_der(std::string_view der) {
  const unsigned char* cursor = bytes_of(der);
  const Signature signature(d2i_ECDSA_SIG(nullptr, &cursor, static_cast<long>(der.size())));
  std::string halves(curve_pair_size, '\0');
  BN_bn2binpad(ECDSA_SIG_get0_r(signature.get()), room_in(halves), curve_size);
  BN_bn2binpad(ECDSA_SIG_get0_s(signature.get()), room_in(halves) + curve_size, curve_size);
  return halves;
}

Owned<EVP_PKEY> build_public_key(const char* kind, const Parameters& builder) {
  const Held<OSSL_PARAM, OSSL_PARAM_free> parameters(OSSL_PARAM_BLD_to_param(builder.get()));
  const Held<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(
      EVP_PKEY_CTX_new_from_name(nullptr, kind, nullptr));
  EVP_PKEY* key = nullptr;
  if (parameters && context && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  }
  return Owned<EVP_PKEY>(key);
}

Owned<EVP_PKEY> read_rsa(const Jwk& jwk) {
  const Number modulus = to_number(decoded(jwk.n));
  const Number exponent = to_number(decoded(jwk.e));
  const Parameters builder(OSSL_PARAM_BLD_new());
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  // With an exponent of 1, anyone could sign.
  return BN_num_bits(exponent.get()) > 1 ? build_public_key("RSA", builder) : nullptr;
}

Owned<EVP_PKEY> read_curve(const Jwk& jwk) {
  const std::string point = "\x04" + decoded(jwk.x) + decoded(jwk.y);
  const Parameters builder(OSSL_PARAM_BLD_new());
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0);
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                   point.size());
  return build_public_key("EC", builder);
}

bool is_p256(const EVP_PKEY* key) {
  char group[32] = {};
  return EVP_PKEY_is_a(key, "EC") == 1 &&
         EVP_PKEY_get_group_name(key, group, sizeof group, nullptr) == 1 &&
         std::string_view(group) == SN_X9_62_prime256v1;
}

}  // namespace

JwtKey JwtKey::from_secret(const std::string& secret) {
  if (secret.size() < hash_size) {
    throw Error(Code::invalid_argument,
                "a secret needs at least 32 bytes; make one with: openssl rand -hex 32");
  }
  if (secret.contains("-----BEGIN ")) {
    throw Error(Code::invalid_argument, "a PEM file is a key, not a secret");
  }
  JwtKey key;
  key.algorithm_ = "HS256";
  key.can_sign_ = true;
  key.secret_ = secret;
  return key;
}

std::optional<JwtKey> JwtKey::from_pair(Owned<EVP_PKEY> pair, bool can_sign) {
  JwtKey key;
  if (pair && EVP_PKEY_is_a(pair.get(), "RSA") == 1) {
    const int bits = EVP_PKEY_get_bits(pair.get());
    key.algorithm_ = bits >= 2048 && bits <= 8192 ? "RS256" : "";
  } else if (pair && is_p256(pair.get())) {
    key.algorithm_ = "ES256";
  }
  ERR_clear_error();
  key.can_sign_ = can_sign;
  key.pair_ = std::move(pair);
  return key.algorithm_.empty() ? std::nullopt : std::optional(std::move(key));
}

JwtKey JwtKey::from_pem(const std::string& pem) {
  using net::openssl::no_password;
  const Owned<BIO> source = net::openssl::open_text(pem);
  const bool is_private = pem.contains("PRIVATE KEY-----");
  Owned<EVP_PKEY> pair;
  if (is_private) {
    pair.reset(PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr));
  } else if (pem.contains("PUBLIC KEY-----")) {
    pair.reset(PEM_read_bio_PUBKEY(source.get(), nullptr, no_password, nullptr));
  } else if (const Owned<X509> certificate{
                 PEM_read_bio_X509(source.get(), nullptr, no_password, nullptr)}) {
    pair.reset(X509_get_pubkey(certificate.get()));
  }
  const bool is_read = pair != nullptr;
  std::optional<JwtKey> key = from_pair(std::move(pair), is_private);
  if (!key) {
    throw Error(
        Code::invalid_argument,
        is_read
            ? "a key has to be RSA of 2048 to 8192 bits, or on the curve P-256"
            : R"(a key is the text of a PEM file without a password; write key = { file = "key.pem" })");
  }
  return std::move(*key);
}

std::optional<JwtKey> JwtKey::from_jwk(const Jwk& jwk) {
  if (jwk.use.value_or("sig") != "sig" ||
      (jwk.key_ops && std::ranges::count(*jwk.key_ops, "verify") == 0)) {
    return std::nullopt;
  }
  std::optional<JwtKey> key = from_pair(jwk.kty == "RSA"                        ? read_rsa(jwk)
                                        : jwk.kty == "EC" && jwk.crv == "P-256" ? read_curve(jwk)
                                                                                : nullptr,
                                        false);
  if (!key || (jwk.alg && *jwk.alg != key->algorithm())) {
    return std::nullopt;
  }
  key->id = jwk.kid;
  return key;
}

std::string JwtKey::sign(std::string_view text) const {
  std::string signature(pair_ ? EVP_PKEY_get_size(pair_.get()) : hash_size, '\0');
  std::size_t size = signature.size();
  bool is_signed = false;
  if (pair_) {
    const Digest digest(EVP_MD_CTX_new());
    is_signed =
        EVP_DigestSignInit(digest.get(), nullptr, EVP_sha256(), nullptr, pair_.get()) == 1 &&
        EVP_DigestSign(digest.get(), room_in(signature), &size, bytes_of(text), text.size()) == 1;
  } else {
    is_signed = HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()), bytes_of(text),
                     text.size(), room_in(signature), nullptr) != nullptr;
  }
  if (!is_signed) {
    throw Error(Code::internal, "cannot sign a token: " + net::openssl::take_reason());
  }
  signature.resize(size);
  return algorithm_ == "ES256" ? from_der(signature) : signature;
}

bool JwtKey::verify(std::string_view text, std::string_view signature) const {
  if (!pair_) {
    return signature.size() == hash_size &&
           CRYPTO_memcmp(signature.data(), sign(text).data(), hash_size) == 0;
  }
  std::string der;
  if (algorithm_ == "ES256") {
    if (signature.size() != curve_pair_size) {
      return false;
    }
    der = to_der(signature);
    signature = der;
  }
  const Digest digest(EVP_MD_CTX_new());
  const bool is_valid =
      EVP_DigestVerifyInit(digest.get(), nullptr, EVP_sha256(), nullptr, pair_.get()) == 1 &&
      EVP_DigestVerify(digest.get(), bytes_of(signature), signature.size(), bytes_of(text),
                       text.size()) == 1;
  ERR_clear_error();
  return is_valid;
}

}  // namespace gyre::http
