// A limit on how often a client may ask, counted once for all workers. It is a guard that counts
// by the client's address, and a handle with which a guard or a Cmd counts by any key.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>
#include <gyre/http/request.hpp>

namespace gyre::http {

/// The table [rate_limit.NAME] of gyre.toml overrides these.
struct Rate {
  std::uint32_t requests = 0;
  Duration per = std::chrono::seconds(1);
  /// How many may come at once, after a quiet spell. By default, `requests`.
  std::optional<std::uint32_t> burst = {};
};

class RateLimit {
 public:
  using IsHandle = void;

  /// As a member, it has the member's name.
  RateLimit() = default;
  /// Limits with the same name share their counts.
  explicit RateLimit(std::string name, const Rate& rate = {})
      : name_(std::move(name)), rate_(rate) {}

  /// Counts the request, or throws `rate_limited` and gives the reply a Retry-After.
  /// A cancelled call may have been counted.
  Step<> count(Request request, std::string key) const;

  Step<> operator()(Request request) const;

  RateLimit inject(const Injection& injection) const;

 private:
  /// False, with Retry-After set, if the key has used up its share.
  Step<bool> admit(HttpExchange& exchange, std::string key) const;

  std::string name_;
  Rate rate_;
  Version* version_ = nullptr;
};

}  // namespace gyre::http
