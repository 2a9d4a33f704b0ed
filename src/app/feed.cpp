#include "app/feed.hpp"

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/reflect/json.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/backoff.hpp"

namespace gyre {
namespace {

using namespace std::chrono_literals;
using builtin::Channel;

constexpr std::size_t page_size = 128;
constexpr Duration time_for_welcome = 5s;
constexpr Duration time_to_confirm = 2s;

constexpr Backoff usual_pauses(10ms, 1s);

template <class Condition>
Step<> wait_in(WaitQueue& queue, Condition holds) {
  while (!holds()) {
    WaitQueue::Place place(queue);
    co_await place;
  }
}

}  // namespace

Feed::Reading::Reading(const Feed& feed, const builtin::PostPage& page, Cursor& position)
    : feed_(feed),
      page_(page),
      position_(position),
      has_gap_(page.head.epoch != position.epoch ||
               (page.posts.empty() && page.head.number != position.number)) {}

std::optional<Delivery> Feed::Reading::next() {
  while (index_ < page_.posts.size() && page_.posts[index_].number <= position_.number) {
    ++index_;
  }
  const builtin::NumberedPost* post = index_ < page_.posts.size() ? &page_.posts[index_] : nullptr;
  const bool is_lost = std::exchange(has_gap_, false);
  if (is_lost || (post != nullptr && post->number != position_.number + 1)) {
    // If only the oldest have gone, those that are kept follow the gap.
    position_ = is_lost ? page_.head : Cursor{position_.epoch, post->number - 1};
    index_ = is_lost ? page_.posts.size() : index_;
    return Delivery{Delivery::Kind::gap, feed_.plan_.name, feed_.key_, position_};
  }
  if (post == nullptr) {
    return std::nullopt;
  }
  ++position_.number;
  return Delivery{Delivery::Kind::message, feed_.plan_.name, feed_.key_, position_,
                  post->post.form,         post->post.body};
}

Feed::~Feed() {
  while (Subscriber* subscriber = subscribers_.pop_front()) {
    subscriber->replaying_.reset();
    subscriber->feed_ = nullptr;
  }
}

std::vector<std::string> Feed::members_with(const std::optional<std::string>& user) const {
  std::vector<std::string> users(members_.begin(), members_.end());
  if (user && !members_.contains(*user)) {
    users.insert(std::ranges::lower_bound(users, *user), *user);
  }
  return users;
}

void Feed::add(Subscriber& subscriber) {
  subscribers_.push_back(subscriber);
  if (subscriber.user_ && ++users_[*subscriber.user_] == 1) {
    changes_[*subscriber.user_] = true;
  }
  wake();
}

void Feed::remove(Subscriber& subscriber) {
  subscriber.unlink();
  if (subscriber.user_ && --users_[*subscriber.user_] == 0) {
    users_.erase(*subscriber.user_);
    changes_[*subscriber.user_] = false;
  }
  wake();
}

void Feed::join_again() {
  must_join_ = true;
  waiters_.wake_all();
  wake();
}

Step<> Feed::until_live() {
  for (refusal_.reset(); !is_live_;) {
    co_await wait_in(waiters_, [this] { return is_live_ || refusal_; });
    if (refusal_ && !is_live_) {
      throw *refusal_;
    }
  }
}

void Feed::wake() {
  const bool has_work =
      subscribers_.empty() || must_join_ || !changes_.empty() || highest_ > head_.number;
  if (has_work && !std::exchange(is_working_, true)) {
    feeds_.spawn(work());
  }
}

Step<> Feed::work() {
  for (Backoff backoff = usual_pauses;;) {
    const bool is_leaving = subscribers_.empty();
    try {
      if (is_leaving) {
        is_live_ = false;
        must_join_ = true;
        highest_ = 0;
        welcome_.reset();
        members_.clear();
        auto call = builtin_call<&Channel::leave>(plan_.channel, key_, CallMode::if_exists,
                                                  feeds_.runtime().worker_id());
        co_await perform_call(feeds_.runtime(), call);
        if (subscribers_.empty()) {
          break;
        }
      } else if (must_join_) {
        co_await join();
      } else if (!changes_.empty()) {
        co_await send_changes();
      } else if (highest_ > head_.number) {
        co_await catch_up();
      } else {
        is_working_ = false;
        co_return;
      }
      continue;
    } catch (const Error& error) {
      // An owner that is being replaced is soon back.
      const bool is_passing =
          error.code() == Code::unavailable || error.code() == Code::outcome_unknown;
      if (is_leaving && error.code() == Code::unimplemented && subscribers_.empty()) {
        break;
      }
      refusal_ = is_passing && !backoff.is_at_longest() ? std::nullopt : std::optional(error);
      must_join_ = true;
      waiters_.wake_all();
    }
    co_await backoff.pause();
  }
  feeds_.erase(plan_, *this);
}

// The welcome comes by the same way as messages do, so none can slip between the two.
Step<> Feed::join() {
  must_join_ = false;
  welcome_.reset();
  changes_.clear();
  std::set<std::string> users;
  for (const auto& [user, count] : users_) {
    users.insert(user);
  }
  Runtime& runtime = feeds_.runtime();
  auto call = builtin_call<&Channel::join>(plan_.channel, key_, CallMode::create,
                                           runtime.worker_id(), std::move(users));
  co_await perform_call(runtime, call);
  co_await timeout(time_for_welcome, wait_in(waiters_, [this] { return welcome_ || must_join_; }));
  if (must_join_) {
    co_return;
  }
  if (plan_.options.durable) {
    const Cursor stored = (co_await read_posts(runtime, plan_, key_, 0, false, 0)).head;
    go_live(stored);
  }
}

void Feed::go_live(Cursor head) {
  if (!std::exchange(is_live_, true)) {
    head_ = head;
  } else if (head.epoch != head_.epoch) {
    head_ = head;
    highest_ = 0;
    deliver({Delivery::Kind::gap, plan_.name, key_, head_});
  }
  highest_ = std::max(highest_, head.number);
  waiters_.wake_all();
}

Step<> Feed::send_changes() {
  auto call =
      builtin_call<&Channel::update>(plan_.channel, key_, CallMode::if_exists,
                                     feeds_.runtime().worker_id(), std::exchange(changes_, {}));
  const std::optional<Buffer> reply = co_await perform_call(feeds_.runtime(), call);
  must_join_ = must_join_ || !reply || !detail::decode<bool>(reply->view());
}

Step<> Feed::catch_up() {
  const std::uint64_t from = head_.number;
  const builtin::PostPage page =
      co_await read_posts(feeds_.runtime(), plan_, key_, from, false, page_size);
  if (page.head.epoch != head_.epoch || page.head.number < from) {
    highest_ = 0;
    must_join_ = true;
  } else if (head_.number == from) {
    for (Reading reading(*this, page, head_);
         const std::optional<Delivery> next = reading.next();) {
      deliver(*next);
    }
  }
}

Step<builtin::PostPage> Feed::read_after(std::uint64_t number) {
  for (Backoff backoff = usual_pauses;;) {
    try {
      co_return co_await read_posts(feeds_.runtime(), plan_, key_, number, false, page_size);
    } catch (const Error&) {
      // Ignored: the owner or the store is down, and the subscriber has lost nothing.
    }
    co_await backoff.pause();
  }
}

void Feed::take(const Bulletin& bulletin) {
  switch (bulletin.kind) {
    case Bulletin::Kind::message:
      take_message(bulletin);
      break;
    case Bulletin::Kind::welcome:
      welcome_ = bulletin.cursor;
      take_members(from_json<std::vector<std::string>>(bulletin.body));
      if (!plan_.options.durable) {
        go_live(bulletin.cursor);
      }
      waiters_.wake_all();
      break;
    case Bulletin::Kind::joined:
    case Bulletin::Kind::left:
      set_member(bulletin.body, bulletin.kind == Bulletin::Kind::joined);
      break;
    case Bulletin::Kind::check:
      join_again();
      break;
  }
  wake();
}

void Feed::take_message(const Bulletin& bulletin) {
  if (is_live_ && bulletin.cursor.epoch != head_.epoch) {
    must_join_ = must_join_ || welcome_;
  } else if (is_live_ && bulletin.cursor.number == head_.number + 1) {
    head_ = bulletin.cursor;
    deliver({Delivery::Kind::message, plan_.name, key_, head_, bulletin.form, bulletin.body});
  } else if (welcome_) {
    highest_ = std::max(highest_, bulletin.cursor.number);
  }
}

void Feed::take_members(const std::vector<std::string>& users) {
  unconfirmed_ = members_;
  for (const std::string& user : users) {
    set_member(user, true);
  }
  feeds_.runtime().loop().set_timer(*this, unconfirmed_.empty() ? forever : time_to_confirm);
}

void Feed::on_timer() {
  for (const std::string& user : std::exchange(unconfirmed_, {})) {
    set_member(user, false);
  }
}

void Feed::set_member(std::string_view user, bool is_present) {
  const std::string name(user);
  unconfirmed_.erase(name);
  if (is_present ? members_.insert(name).second : members_.erase(name) > 0) {
    deliver({.kind = is_present ? Delivery::Kind::joined : Delivery::Kind::left,
             .topic = plan_.name,
             .key = key_,
             .body = user});
  }
}

// One that is replaying finds messages and gaps for itself.
void Feed::deliver(const Delivery& delivery) {
  for (Subscriber& subscriber : subscribers_) {
    if (delivery.kind == Delivery::Kind::message) [[likely]] {
      if (delivery.cursor.number > subscriber.live_after_) {
        subscriber.on_delivery(delivery);
      }
    } else if (subscriber.live_after_ != UINT64_MAX) {
      subscriber.live_after_ =
          delivery.kind == Delivery::Kind::gap ? delivery.cursor.number : subscriber.live_after_;
      subscriber.on_delivery(delivery);
    } else if (delivery.kind != Delivery::Kind::gap && subscriber.replaying_) {
      subscriber.on_delivery(delivery);
    }
  }
}

Feeds::Feeds(Runtime& runtime) : runtime_(runtime), work_(runtime.loop()) {}

Feeds::~Feeds() = default;

void Feeds::adopt(const Version& version) {
  for (const auto& [name, definition] : version.topics()) {
    Known& known = topics_[name];
    if (std::exchange(known.plan, definition.plan).channel != definition.plan.channel) {
      for (const auto& [key, feed] : known.feeds) {
        feed->join_again();
      }
    }
  }
}

Feed& Feeds::find_or_add(const TopicPlan& plan, std::string_view key) {
  Known& known = topics_.try_emplace(plan.name, plan).first->second;
  auto found = known.feeds.find(key);
  if (found == known.feeds.end()) {
    auto feed = std::make_unique<Feed>(*this, known.plan, key);
    const std::string_view own_key = feed->key();
    found = known.feeds.emplace(own_key, std::move(feed)).first;
  }
  return *found->second;
}

void Feeds::erase(const TopicPlan& plan, const Feed& feed) {
  auto& feeds = topics_.find(plan.name)->second.feeds;
  feeds.erase(feeds.find(feed.key()));
}

// News for a key with no subscribers makes a Feed, which has this worker taken off the list.
void Feeds::take(const Notice& notice) {
  const auto known = topics_.find(notice.name);
  const std::optional<Bulletin> bulletin = Bulletin::read(notice.payload);
  if (known != topics_.end() && bulletin) {
    find_or_add(known->second.plan, bulletin->key).take(*bulletin);
  }
}

void Feeds::join_again(const std::function<bool(const TopicPlan&, Slot)>& is_affected) {
  for (const auto& [name, known] : topics_) {
    for (const auto& [key, feed] : known.feeds) {
      if (is_affected(known.plan, slot_of(key))) {
        feed->join_again();
      }
    }
  }
}

template <auto Method>
void Feeds::tell_channels(std::uint64_t id) {
  for (const auto& [name, known] : topics_) {
    for (const std::string& key : runtime_.sessions().keys_of(known.plan.channel)) {
      post_call(runtime_, nullptr,
                builtin_call<Method>(known.plan.channel, key, CallMode::if_exists, id));
    }
  }
}

void Feeds::doubt(WorkerId worker) {
  tell_channels<&Channel::doubt>(worker);
}

void Feeds::forget_node(NodeId node) {
  tell_channels<&Channel::forget_node>(node);
}

void Feeds::check_node(NodeId node) {
  tell_channels<&Channel::check_node>(node);
}

}  // namespace gyre
