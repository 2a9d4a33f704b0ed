// The Sessions behind a Topic's key. They share the key, and so a worker.
//
// The Channel is in memory. It knows which workers listen and who is present, and sends each of
// those workers each message once. It also numbers the messages and keeps their history, unless the
// Topic is durable: then the Archive does, and passes each on after its commit.
#pragma once

#include <deque>
#include <map>
#include <set>

#include <gyre/app/log.hpp>
#include <gyre/app/self.hpp>

#include "app/cluster.hpp"
#include "app/posted_call.hpp"
#include "app/topic_plan.hpp"
#include "app/wall_clock.hpp"

namespace gyre {

class Runtime;

namespace builtin {

struct OwnTopic {
  using IsHandle = void;
  static OwnTopic inject(const Injection& injection);

  const TopicDefinition* definition = nullptr;
  Session* session = nullptr;
};

struct NumberedPost {
  std::uint64_t number;
  WallTime time;
  detail::Post post;
};

struct PostPage {
  /// That of the latest message.
  Cursor head = {};
  std::vector<NumberedPost> posts = {};
};

struct Channel {
  /// Replaces all that is known of the worker, and welcomes it.
  void join(WorkerId worker, const std::set<std::string>& users);
  /// False if the worker has to join first.
  bool update(WorkerId worker, const std::map<std::string, bool>& are_present);
  void leave(WorkerId worker);
  /// The worker may have crashed. If it has not, it joins again.
  void doubt(WorkerId worker);
  void check_all() const;
  void forget_node(NodeId node);
  void check_node(NodeId node) const;
  std::vector<WorkerId> listeners_on(NodeId node) const;
  std::vector<std::string> members() const;

  Cursor publish(detail::Post post);
  void relay(std::uint64_t number, detail::Post post) const;
  /// Up to `limit` after that number, or before it.
  PostPage read(std::uint64_t bound, bool is_before, std::size_t limit);

  void on_load();
  void announce(Bulletin bulletin, std::optional<WorkerId> only = {}) const;
  void set_present(WorkerId worker, const std::string& user, bool is_present);
  void drop_old();

  Self self;
  OwnTopic topic;
  Cursor head;
  std::map<WorkerId, std::set<std::string>> listeners;
  /// In how many workers each user is.
  std::map<std::string, unsigned> presence;
  std::deque<NumberedPost> history;
};

struct Archive {
  Cursor publish(detail::Post post);
  Step<PostPage> read(std::uint64_t bound, bool is_before, std::size_t limit) const;

  Self self;
  OwnTopic topic;
  Log<detail::Post> posts;
};

}  // namespace builtin

/// Lists both with the version.
void add_topic_sessions(const TopicDefinition& topic);

/// After a call to an Archive whose outcome is unknown, and which may have stored a message that
/// was never passed on. Does nothing for any other type.
void check_after_doubt(Runtime& runtime, std::string_view type, std::string_view key);

/// From whichever of the two has the history. The bodies are as they were published.
Step<builtin::PostPage> read_posts(Runtime& runtime, const TopicPlan& plan, std::string_view key,
                                   std::uint64_t bound, bool is_before, std::size_t limit);

}  // namespace gyre
