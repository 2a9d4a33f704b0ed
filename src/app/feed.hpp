// One key of a Topic, as a worker with subscribers to it sees it. It keeps the worker listed with
// the key's Channel, and hands each message to the subscribers, once and in order. A number that is
// skipped is read from the history, or else is reported as a gap.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <gyre/core/wait_queue.hpp>

#include "app/cluster.hpp"
#include "app/key_hash.hpp"
#include "app/subscriber.hpp"
#include "app/topic_sessions.hpp"

namespace gyre {

class Feeds;

class Feed final : private Timer {
 public:
  /// Turns a page into deliveries, from a position that it moves along.
  class Reading {
   public:
    Reading(const Feed& feed, const builtin::PostPage& page, Cursor& position);
    std::optional<Delivery> next();

   private:
    const Feed& feed_;
    const builtin::PostPage& page_;
    Cursor& position_;
    std::size_t index_ = 0;
    bool has_gap_;
  };

  Feed(Feeds& feeds, const TopicPlan& plan, std::string_view key)
      : feeds_(feeds), plan_(plan), key_(key) {}
  ~Feed() override;

  const std::string& key() const { return key_; }
  Cursor head() const { return head_; }
  bool is_settling() const { return is_working_; }
  std::vector<std::string> members_with(const std::optional<std::string>& user) const;

  void add(Subscriber& subscriber);
  void remove(Subscriber& subscriber);
  Step<> until_live();
  /// Tries until it succeeds.
  Step<builtin::PostPage> read_after(std::uint64_t number);

  void take(const Bulletin& bulletin);
  /// The Channel may have forgotten this worker.
  void join_again();

 private:
  void wake();
  Step<> work();
  Step<> join();
  void go_live(Cursor head);
  Step<> send_changes();
  Step<> catch_up();
  void take_message(const Bulletin& bulletin);
  void take_members(const std::vector<std::string>& users);
  void set_member(std::string_view user, bool is_present);
  void deliver(const Delivery& delivery);
  void on_timer() override;

  Feeds& feeds_;
  const TopicPlan& plan_;
  std::string key_;
  List<Subscriber> subscribers_;

  bool is_working_ = false;
  bool must_join_ = true;
  bool is_live_ = false;
  /// From the answer to the latest join.
  std::optional<Cursor> welcome_;
  /// That of the last message that was handed on, and the highest number that is known of.
  Cursor head_;
  std::uint64_t highest_ = 0;
  std::optional<Error> refusal_;
  WaitQueue waiters_;

  /// How many subscribers each user has here, and what the Channel has yet to hear of that.
  std::map<std::string, unsigned> users_;
  std::map<std::string, bool> changes_;
  std::set<std::string, std::less<>> members_;
  /// Members of whom a new Channel has not heard yet. Their own workers may be about to join.
  std::set<std::string, std::less<>> unconfirmed_;
};

/// All of a worker's.
class Feeds {
 public:
  explicit Feeds(Runtime& runtime);
  ~Feeds();

  Runtime& runtime() const { return runtime_; }
  bool is_in_use() const { return !topics_.empty(); }

  /// A Topic that the version lacks is kept, for the subscribers that it may still have.
  void adopt(const Version& version);

  Feed& find_or_add(const TopicPlan& plan, std::string_view key);
  void erase(const TopicPlan& plan, const Feed& feed);
  void spawn(Step<> step) { work_.adopt(std::move(step)); }

  void take(const Notice& notice);
  /// For the keys whose Channels may have been lost, or may have forgotten this worker.
  void join_again(const std::function<bool(const TopicPlan&, Slot)>& is_affected);
  // These three are for the Channels that are in this worker.
  /// It has crashed or left, or this worker's link to it has failed.
  void doubt(WorkerId worker);
  /// It has left the cluster.
  void forget_node(NodeId node);
  /// Its workers may have missed notices.
  void check_node(NodeId node);

 private:
  struct Known {
    TopicPlan plan;
    boost::unordered_flat_map<std::string_view, std::unique_ptr<Feed>, KeyHash> feeds = {};
  };

  template <auto Method>
  void tell_channels(std::uint64_t id);

  Runtime& runtime_;
  std::map<std::string, Known, std::less<>> topics_;
  Scope work_;
};

}  // namespace gyre
