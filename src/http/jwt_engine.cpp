#include "http/jwt_engine.hpp"

#include <algorithm>

#include "reflect/wording.hpp"

namespace gyre::http {
namespace {

void check_options(const JwtOptions& options) {
  const char* problem = nullptr;
  if (int{options.secret.has_value()} + options.key.has_value() + options.jwks_url.has_value() !=
      1) {
    problem = "set one of secret, key and jwks_url";
  } else if (options.jwks_url && !(options.other_secrets.empty() && options.other_keys.empty())) {
    problem = "other_secrets and other_keys do not go with jwks_url";
  } else if (options.jwks_url && !options.audience) {
    problem = R"(an issuer signs for others too, so jwks_url needs audience; "*" accepts any)";
  } else if (options.lifetime <= Duration::zero() ||
             options.jwks_min_interval <= Duration::zero() || options.leeway < Duration::zero()) {
    problem = "lifetime and jwks_min_interval must be above 0, and leeway not below";
  }
  if (problem != nullptr) {
    throw Error(Code::invalid_argument, problem);
  }
}

void check_signature(const JwtToken& token, const std::vector<JwtKey>& keys) {
  bool has_key = false;
  for (const JwtKey& key : keys) {
    if (token.names(key)) {
      has_key = true;
      if (key.verify(token.signed_text, token.signature)) {
        return;
      }
    }
  }
  refuse_token(has_key ? "has a wrong signature"
                       : "names no known key of the algorithm " + reflect::quote(token.algorithm));
}

}  // namespace

JwtEngine::JwtEngine(JwtOptions options) : options_(std::move(options)) {
  check_options(options_);
  if (options_.jwks_url) {
    published_.emplace(options_);
    return;
  }
  keys_.push_back(options_.secret ? JwtKey::from_secret(options_.secret->reveal())
                                  : JwtKey::from_pem(options_.key->reveal()));
  for (const Secret& secret : options_.other_secrets) {
    keys_.push_back(JwtKey::from_secret(secret.reveal()));
  }
  for (const Secret& key : options_.other_keys) {
    keys_.push_back(JwtKey::from_pem(key.reveal()));
  }
}

std::string JwtEngine::sign(const reflect::Type& type, const void* claims,
                            Duration lifetime) const {
  if (keys_.empty() || !keys_.front().can_sign()) {
    throw Error(Code::internal, "signing a token needs a secret or a private key");
  }
  return write_token(keys_.front(), options_, type, claims, lifetime);
}

Step<> JwtEngine::verify(std::string_view text, const reflect::Type& type, void* claims) {
  const JwtToken token(text);
  if (published_ && (token.algorithm == "RS256" || token.algorithm == "ES256")) {
    co_await published_->prepare_for(token);
  }
  check_signature(token, published_ ? published_->keys() : keys_);
  token.check_claims(options_);
  try {
    reflect::read_json(type, claims, token.payload);
  } catch (const Error& error) {
    refuse_token("has unfit claims: " + error.message());
  }
}

}  // namespace gyre::http
