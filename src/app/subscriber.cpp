#include "app/subscriber.hpp"

#include "app/feed.hpp"
#include "app/runtime.hpp"

namespace gyre {

Subscriber::~Subscriber() {
  replaying_.reset();
  if (feed_ != nullptr) {
    feed_->remove(*this);
  }
}

Step<Joined> Subscriber::subscribe(Runtime& runtime, const TopicPlan& plan, std::string key,
                                   std::optional<std::string> since,
                                   std::optional<std::string> user) {
  const bool is_from_oldest = since == "0";
  const std::optional<Cursor> from = since ? Cursor::parse(*since) : std::nullopt;
  if (since && !from && !is_from_oldest) {
    throw Error(Code::invalid_argument, "that is not a cursor");
  }
  user_ = plan.options.presence ? std::move(user) : std::nullopt;
  feed_ = &runtime.feeds().find_or_add(plan, key);
  feed_->add(*this);
  co_await feed_->until_live();
  const Cursor head = feed_->head();
  replayed_ = is_from_oldest ? Cursor{head.epoch, 0} : from.value_or(head);
  if (replayed_.epoch == head.epoch && replayed_.number == head.number) {
    live_after_ = head.number;
  } else {
    replaying_ = std::make_unique<Scope>(runtime.loop());
    replaying_->adopt(replay(is_from_oldest));
  }
  co_return Joined{is_from_oldest ? "0" : replayed_.to_text(), feed_->members_with(user_)};
}

// What is published meanwhile is passed over, and read in its turn. A cursor that another worker
// gave may be ahead of this one's Feed, so at least one page is read.
Step<> Subscriber::replay(bool is_from_oldest) {
  do {
    const builtin::PostPage page = co_await feed_->read_after(replayed_.number);
    if (std::exchange(is_from_oldest, false)) {
      replayed_ = {page.head.epoch,
                   page.posts.empty() ? page.head.number : page.posts.front().number - 1};
    }
    Feed::Reading reading(*feed_, page, replayed_);
    while (const std::optional<Delivery> next = reading.next()) {
      on_delivery(*next);
      while (is_congested()) {
        co_await sleep(Duration(5));
      }
    }
    // After a crash, the Feed too has to hear of the new epoch.
    while (replayed_.epoch != feed_->head().epoch && feed_->is_settling()) {
      co_await sleep(Duration(5));
    }
  } while (replayed_.epoch != feed_->head().epoch || replayed_.number < feed_->head().number);
  live_after_ = replayed_.number;
}

}  // namespace gyre
