// One Redis as one worker sees it, and the way of a command through redirections and outages.
#pragma once

#include "app/resource.hpp"
#include "redis/servers.hpp"

namespace gyre::redis {

/// The connection of a `watch`, while its work runs.
struct Watched final : gyre::detail::Counted {
  Server* server = nullptr;
  Wire* wire = nullptr;
  /// Whether the work has to start again, and has written nothing by its transaction.
  bool is_overtaken = false;
};

class Engine final : public Resource {
 public:
  Engine(Loop& loop, Options options);

  void share_among(unsigned worker_count) override;

  /// One command, or MULTI to EXEC.
  Step<> run(std::span<const Command> commands, detail::Into into);
  Step<> run_watched(Watched& watched, std::span<const Command> commands, detail::Into into);
  Step<> watch(std::vector<std::string> keys, std::function<Step<>(Redis)> work);
  Subscriber& subscriber() { return subscriber_; }

 private:
  struct Journey;

  Step<> prepare_retry(Journey& journey, Request& request);
  Step<> run_blocking(Server& server, Request& request, Duration wait);

  Loop& loop_;
  Dialer dialer_;
  Servers servers_;
  Subscriber subscriber_;
};

}  // namespace gyre::redis
