#include "http/jwt_key_set.hpp"

#include <algorithm>

#include <gyre/core/loop.hpp>
#include <gyre/http/client_options.hpp>
#include <gyre/observe/log.hpp>

#include "http/location.hpp"

namespace gyre::http {
namespace {

constexpr Duration fetch_timeout = std::chrono::seconds(10);
/// For how long old keys still serve while their issuer cannot be reached.
constexpr Duration grace = std::chrono::hours(24);
constexpr std::size_t most_keys = 100;

struct Jwks {
  std::vector<Jwk> keys;
};

ClientOptions client_options_for(const JwtOptions& options) {
  const std::optional<net::Url> url = net::Url::parse(*options.jwks_url);
  const std::optional<Location> location = url ? Location::from(*url) : std::nullopt;
  const std::string endpoint = location ? location->endpoint() : "";
  const std::string host = endpoint.substr(0, endpoint.rfind(':'));
  if (!(location && location->is_tls()) && host != "127.0.0.1" && host != "localhost" &&
      host != "[::1]") {
    throw Error(Code::invalid_argument,
                "jwks_url has to be an https URL, unless it is on this machine");
  }
  return {.url = Secret(*options.jwks_url), .max_body{1 << 20}, .tls{.ca = options.jwks_ca}};
}

}  // namespace

JwtKeySet::JwtKeySet(const JwtOptions& options)
    : options_(options), client_(client_options_for(options)) {}

JwtKeySet::Fetch::Fetch(Loop& loop, JwtKeySet& owner)
    : Context(loop), owner_(owner), step_(owner.download()) {
  set_deadline(later(loop.now(), fetch_timeout));
  start(step_.frame());
}

void JwtKeySet::Fetch::on_finished() {
  JwtKeySet& owner = owner_;
  try {
    owner.keys_ = step_.take_result();
    owner.stale_at_ = later(loop().now(), owner.options_.jwks_max_age);
    owner.failure_.reset();
  } catch (...) {
    owner.failure_ = to_error(std::current_exception()).message();
    log::warning("cannot fetch the keys for tokens", {{"reason", *owner.failure_}});
  }
  owner.next_try_ = later(loop().now(), owner.options_.jwks_min_interval);
  owner.waiters_.wake_all();
  owner.fetch_.reset();
}

Step<std::vector<JwtKey>> JwtKeySet::download() const {
  const Jwks published = co_await client_.get<Jwks>("");
  if (published.keys.size() > most_keys) {
    throw Error(Code::unavailable, "jwks_url lists more than 100 keys");
  }
  std::vector<JwtKey> keys;
  for (const Jwk& jwk : published.keys) {
    if (std::optional<JwtKey> key = JwtKey::from_jwk(jwk)) {
      keys.push_back(std::move(*key));
    }
  }
  if (keys.empty()) {
    throw Error(Code::unavailable, "jwks_url lists no key for RS256 or ES256");
  }
  co_return keys;
}

bool JwtKeySet::has_key_for(const JwtToken& token) const {
  return std::ranges::any_of(keys_, [&](const JwtKey& key) { return token.names(key); });
}

Step<> JwtKeySet::prepare_for(const JwtToken& token) {
  Loop& loop = Context::current().loop();
  if (stale_at_ != never && loop.now() >= later(stale_at_, grace)) {
    keys_.clear();
  }
  const bool has_key = has_key_for(token);
  if (has_key && loop.now() < stale_at_) {
    co_return;
  }
  if (!fetch_ && loop.now() >= next_try_) {
    fetch_.emplace(loop, *this);
  }
  // An issuer that is down would otherwise hold up every request.
  if (fetch_ && !(has_key && failure_)) {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
  if (failure_ && !has_key_for(token)) {
    throw Error(Code::unavailable, "cannot fetch the keys for tokens: " + *failure_);
  }
}

}  // namespace gyre::http
