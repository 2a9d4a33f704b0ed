// The keys that an issuer publishes at a URL. Callers share one fetch, which runs apart from them,
// so that neither their number nor their cancellation changes how often the issuer is asked.
#pragma once

#include <gyre/core/wait_queue.hpp>
#include <gyre/http/client.hpp>

#include "http/jwt_token.hpp"

namespace gyre::http {

class JwtKeySet {
 public:
  /// `options` outlives it. Throws if the URL is at fault.
  explicit JwtKeySet(const JwtOptions& options);

  /// Fetches the keys if they are old, or if none is the token's, unless that was tried just now.
  /// Throws `unavailable` if a failure to fetch may be why there is none.
  Step<> prepare_for(const JwtToken& token);

  /// Valid until the next wait.
  const std::vector<JwtKey>& keys() const { return keys_; }

 private:
  class Fetch final : public Context {
   public:
    Fetch(Loop& loop, JwtKeySet& owner);

   private:
    void on_finished() override;

    JwtKeySet& owner_;
    Step<std::vector<JwtKey>> step_;
  };

  Step<std::vector<JwtKey>> download() const;
  bool has_key_for(const JwtToken& token) const;

  const JwtOptions& options_;
  Client client_;
  std::vector<JwtKey> keys_;
  TimePoint stale_at_;
  TimePoint next_try_;
  /// Why the last fetch failed, if it did.
  std::optional<std::string> failure_;
  WaitQueue waiters_;
  std::optional<Fetch> fetch_;
};

}  // namespace gyre::http
