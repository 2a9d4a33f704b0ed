// The connection that subscriptions share. It is open while there are any.
#pragma once

#include <deque>
#include <map>
#include <set>

#include <gyre/core/wait_queue.hpp>

#include "redis/dialer.hpp"
#include "redis/server.hpp"

namespace gyre::redis {

class Subscriber final : private Timer {
 public:
  /// What is behind a Subscription.
  class Member;

  Subscriber(Loop& loop, Dial dial, Duration timeout);
  ~Subscriber() override;

  Step<Subscription> subscribe(std::vector<std::string> names, bool are_patterns);

 private:
  /// Whether it is a pattern, and its name.
  using Name = std::pair<bool, std::string>;
  struct Channel {
    std::set<Member*> members;
    /// The number of the request that subscribes to it on this connection, or 0.
    std::uint64_t request = 0;
  };

  Step<> until_confirmed(Member& member);
  Step<> stay_connected();
  Step<> listen();
  void take(const Value& push);
  std::uint64_t send(std::initializer_list<std::string_view> words);
  void request(const Name& name, Channel& channel);
  void on_timer() override;

  Loop& loop_;
  Dial dial_;
  Duration timeout_;
  std::map<Name, Channel> channels_;
  std::optional<ValuePipe> pipe_;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  std::string last_failure_ = "the server does not answer";
  WaitQueue confirming_;
  Scope work_;
};

}  // namespace gyre::redis
