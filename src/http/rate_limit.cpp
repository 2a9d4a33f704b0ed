#include <fmt/core.h>

#include <gyre/app/self.hpp>
#include <gyre/http/rate_limit.hpp>

#include "app/version.hpp"
#include "http/http_exchange.hpp"
#include "net/digest.hpp"

namespace gyre {
namespace builtin {

// The generic cell rate algorithm: each request moves the moment at which the bucket will be full
// again. Times are nanoseconds of the wall clock, so that they survive a move.
struct RateBucket {
  /// How long the caller should wait before asking again, or 0 if it may go ahead.
  std::int64_t take(std::int64_t interval, std::int64_t capacity) {
    const std::int64_t now = wall_nanoseconds();
    // The upper bound matters when the clock is set back, or the limit is loosened.
    const std::int64_t debt = std::clamp<std::int64_t>(full_at - now, 0, capacity);
    if (full_at == 0) {
      expire_after(interval);
    }
    const std::int64_t wait = std::max<std::int64_t>(debt + interval - capacity, 0);
    full_at = now + debt + (wait == 0 ? interval : 0);
    return wait;
  }

  /// A full bucket is the same as none.
  void expire() const {
    if (const std::int64_t left = full_at - wall_nanoseconds(); left > 0) {
      expire_after(left);
    } else {
      self.erase();
    }
  }

  void expire_after(std::int64_t span) const {
    const auto delay = std::chrono::ceil<std::chrono::seconds>(std::chrono::nanoseconds(span));
    self.timer("expiry").after<&RateBucket::expire>(delay);
  }

  static std::int64_t wall_nanoseconds() {
    return std::chrono::nanoseconds(WallClock::now().time_since_epoch()).count();
  }

  Self self;
  std::int64_t full_at = 0;
};

}  // namespace builtin

namespace http {
namespace {

using builtin::RateBucket;

constexpr const char* too_many = "too many requests; wait for as long as Retry-After says";
constexpr Duration longest_refill = std::chrono::days(366);

// One subscriber has a whole /64 of IPv6 to choose from.
std::string key_of(const net::Address& client) {
  return net::to_hex(client.ip_bytes().substr(0, 8));
}

}  // namespace

RateLimit RateLimit::inject(const Injection& injection) const {
  RateLimit limit(name_.empty() ? std::string(injection.name) : name_, rate_);
  Version& version = injection.version;
  Rate& rate = limit.rate_;
  const std::string table = Version::table_of("rate_limit", limit.name_);
  version.document().read(table, reflect::type_of<Rate>(), &rate);
  rate.burst = rate.burst.value_or(rate.requests);
  if (rate.requests == 0 || rate.burst == 0U || rate.per <= Duration::zero() ||
      rate.per > longest_refill || 1.0 * rate.per / rate.requests * *rate.burst > longest_refill) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: requests, per and burst of {} must be above 0, and a burst must "
                            "be earned within a year",
                            version.document().where(table), table));
  }
  if (version.find_session(reflect::type_name<RateBucket>()) == nullptr) {
    App(version).session<RateBucket, &RateBucket::take, &RateBucket::expire>();
  }
  limit.version_ = &version;
  return limit;
}

Step<bool> RateLimit::admit(HttpExchange& exchange, std::string key) const {
  using std::chrono::nanoseconds;
  constexpr std::size_t longest_key = 64;
  const SessionRef<RateBucket> bucket(
      gyre::detail::injected(version_, "http::RateLimit"),
      name_ + ' ' + (key.size() > longest_key ? net::to_hex(net::digest("SHA256", key)) : key));
  const auto interval = std::max<std::int64_t>(nanoseconds(rate_.per).count() / rate_.requests, 1);
  const nanoseconds wait(
      co_await bucket.call<&RateBucket::take>(interval, interval * *rate_.burst));
  if (wait > nanoseconds::zero()) {
    exchange.extras().add_header(
        "Retry-After", std::to_string(std::chrono::ceil<std::chrono::seconds>(wait).count()));
  }
  co_return wait == nanoseconds::zero();
}

Step<> RateLimit::count(Request request, std::string key) const {
  if (!co_await admit(HttpExchange::of(request), std::move(key))) {
    throw Error(Code::rate_limited, too_many);
  }
}

// It does not throw, since a flood is when a refusal has to be cheap.
Step<> RateLimit::operator()(Request request) const {
  HttpExchange& exchange = HttpExchange::of(request);
  if (!co_await admit(exchange, key_of(exchange.client()))) {
    exchange.send_problem({.status = 429, .detail = too_many, .code = name_of(Code::rate_limited)});
  }
}

}  // namespace http
}  // namespace gyre
