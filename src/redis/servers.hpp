// Which server takes a command: the only one, the Sentinels' master, or a slot's owner in a
// cluster.
#pragma once

#include <map>
#include <memory>

#include "redis/dialer.hpp"
#include "redis/server.hpp"
#include "redis/subscriber.hpp"

namespace gyre::redis {

class Servers {
 public:
  Servers(Loop& loop, Dialer& dialer);
  ~Servers();

  const std::shared_ptr<Server>& server_for(const Command& command);

  /// For "MOVED 3999 host:port" or "ASK ...", as `from` has answered. Only MOVED changes the map.
  std::shared_ptr<Server> redirect(const Server& from, std::string_view error);

  /// A server has failed, or has said that it is not the master.
  void doubt();

  /// A connection to whichever server a subscriber should use.
  Step<net::Socket> dial_any();

  void resize_pools(std::size_t size);

 private:
  const std::shared_ptr<Server>& server_at(const std::string& endpoint);
  std::string next_endpoint();
  Step<> refresh_map();
  void take_map(const Value& ranges, const std::string& asked);
  Step<> follow_sentinels();

  Loop& loop_;
  Dialer& dialer_;
  std::size_t pool_size_;
  /// Outside a cluster, the one server.
  std::shared_ptr<Server> master_;
  std::map<std::string, std::shared_ptr<Server>> by_endpoint_;
  /// Null where the owner is not known.
  std::vector<const std::shared_ptr<Server>*> by_slot_;
  std::size_t turn_ = 0;
  bool is_map_in_doubt_ = false;
  std::optional<Subscriber> sentinels_;
  Scope work_;
};

}  // namespace gyre::redis
