// The compiled side of Topic.

#include <fmt/core.h>

#include <gyre/core/permits.hpp>

#include "app/feed.hpp"
#include "app/runtime.hpp"
#include "app/session.hpp"
#include "app/version.hpp"
#include "reflect/base64.hpp"
#include "reflect/json_string.hpp"

namespace gyre {
namespace {

using builtin::Channel;
using detail::Post;

constexpr std::size_t longest_key = 1024;
constexpr std::size_t longest_history = 1000;
constexpr std::uint64_t largest_message = 8 << 20;

class StepSubscriber final : public Subscriber {
 public:
  Step<Published<Post>> next() {
    while (waiting_.empty()) {
      if (has_overflowed_) {
        throw Error(Code::overloaded, "a subscription has fallen 16 MiB behind");
      }
      WaitQueue::Place place(readers_);
      co_await place;
      detail::throw_if_cancelled();
    }
    Published<Post> first = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= size_of(first);
    co_return first;
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  static std::size_t size_of(const Published<Post>& each) {
    return sizeof each + (each.message ? each.message->body.size() : 0);
  }

  void on_delivery(const Delivery& delivery) override {
    has_overflowed_ = has_overflowed_ || bytes_ >= most_bytes;
    if (!has_overflowed_ && delivery.kind <= Delivery::Kind::gap) {
      Published<Post>& added = waiting_.emplace_back(delivery.cursor.to_text());
      if (delivery.kind == Delivery::Kind::message) {
        added.message = {delivery.form, std::string(delivery.body)};
      }
      bytes_ += size_of(added);
    }
    readers_.wake_all();
  }
  bool is_congested() const override { return bytes_ >= most_bytes / 16; }

  std::deque<Published<Post>> waiting_;
  std::size_t bytes_ = 0;
  bool has_overflowed_ = false;
  WaitQueue readers_;
};

TopicPlan read_plan(Version& version, std::string_view name) {
  const std::string table = Version::table_of("topic", name);
  TopicOptions options{};
  version.document().read(table, reflect::type_of<TopicOptions>(), &options);
  const bool has_entries = options.history_entries.has_value();
  options.history = options.history.value_or(options.durable ? forever
                                             : has_entries   ? std::chrono::hours(24)
                                                             : Duration());
  options.history_entries = has_entries || options.durable ? options.history_entries : 1000;
  if (options.history_entries == 0U || options.max_message.bytes > largest_message ||
      *options.history < Duration(options.durable ? 1 : 0)) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: a Topic's history and history_entries must be above 0, and its "
                            "max_message 8MiB at most",
                            version.document().where(table)));
  }
  return {std::string(name), options,
          fmt::format("gyre::builtin::{}topic:{}", options.durable ? "durable-" : "", name),
          fmt::format("topic:{}", name)};
}

// With no history and nobody listening, there is nothing to do.
detail::OutgoingCall publishing(const TopicPlan& plan, const std::string& key, Post post) {
  if (post.body.size() > plan.options.max_message.bytes) {
    throw Error(Code::too_large,
                fmt::format("a message is larger than {} bytes", plan.options.max_message.bytes));
  }
  if (post.form == Post::Form::binary) {
    post.body = reflect::encode_base64(post.body);
  }
  return builtin_call<&Channel::publish>(
      plan.options.durable ? plan.archive : plan.channel, key,
      plan.has_history() ? CallMode::create : CallMode::if_exists, std::move(post));
}

Step<std::string> await_cursor(const TopicDefinition& topic, detail::OutgoingCall call) {
  Runtime& runtime = topic.version.runtime();
  try {
    const std::optional<Buffer> reply = co_await perform_call(runtime, call);
    co_return reply ? detail::decode<Cursor>(reply->view()).to_text() : Cursor().to_text();
  } catch (const Error& error) {
    if (error.code() == Code::outcome_unknown) {
      check_after_doubt(runtime, call.type, call.key);
    }
    throw;
  }
}

Step<std::vector<std::string>> await_members(const TopicDefinition& topic, std::string key) {
  if (!topic.plan.options.presence) {
    throw Error(Code::internal, fmt::format("set presence = true in [topic.{}]", topic.plan.name));
  }
  auto call = builtin_call<&Channel::members>(topic.plan.channel, key, CallMode::if_exists);
  const std::optional<Buffer> reply = co_await perform_call(topic.version.runtime(), call);
  co_return detail::decode<std::vector<std::string>>(reply ? reply->view() : "[]");
}

Step<std::string> await_latest(const TopicDefinition& topic, std::string key) {
  co_return (co_await read_posts(topic.version.runtime(), topic.plan, key, 0, false, 0))
      .head.to_text();
}

Step<Erased> open_inbox(const TopicDefinition& topic, std::string key,
                        std::optional<std::string> since) {
  auto* inbox = new StepSubscriber;
  Erased owned(inbox);
  co_await inbox->subscribe(topic.version.runtime(), topic.plan, std::move(key), std::move(since),
                            {});
  co_return owned;
}

Step<std::vector<Published<Post>>> read_page(const TopicDefinition& topic, std::string key,
                                             std::optional<std::string> before, std::size_t limit) {
  const std::optional<Cursor> cursor = before ? Cursor::parse(*before) : Cursor{0, UINT64_MAX};
  if (!cursor || limit > longest_history) {
    throw Error(Code::invalid_argument,
                cursor ? fmt::format("a page has {} messages at most", longest_history)
                       : "that is not a cursor");
  }
  builtin::PostPage page =
      co_await read_posts(topic.version.runtime(), topic.plan, key, cursor->number, true, limit);
  std::vector<Published<Post>> posts;
  if (!before || cursor->epoch == page.head.epoch) {
    for (builtin::NumberedPost& each : page.posts) {
      posts.push_back({Cursor{page.head.epoch, each.number}.to_text(), std::move(each.post)});
    }
  }
  co_return posts;
}

}  // namespace

std::uint64_t number_of(std::string_view cursor) {
  const std::optional<Cursor> parsed = cursor == "0" ? Cursor() : Cursor::parse(cursor);
  if (!parsed) {
    throw Error(Code::invalid_argument, "that is not a cursor");
  }
  return parsed->number;
}

const TopicDefinition* detail::find_topic(const Injection& injection,
                                          std::string_view message_type) {
  auto& topics = injection.version.topics();
  auto found = topics.find(injection.name);
  if (found == topics.end()) {
    found =
        topics
            .emplace(injection.name,
                     TopicDefinition{injection.version,
                                     read_plan(injection.version, injection.name), message_type})
            .first;
    add_topic_sessions(found->second);
  } else if (found->second.message_type != message_type) {
    throw Error(Code::internal,
                fmt::format("the Topic {} is of {} in one place, and of {} in another",
                            injection.name, found->second.message_type, message_type));
  }
  return &found->second;
}

Step<Published<Post>> detail::next_post(void* subscriber) {
  return static_cast<StepSubscriber*>(subscriber)->next();
}

AnyTopicKey::AnyTopicKey(const TopicDefinition& topic, Session* session, std::string key)
    : topic_(&topic), session_(session), key_(std::move(key)) {
  if (key_.size() > longest_key || !reflect::is_utf8(key_)) {
    throw Error(Code::invalid_argument,
                fmt::format("a key is up to {} bytes of UTF-8", longest_key));
  }
}

Step<std::string> AnyTopicKey::publish_post(Post post, const PublishOptions& options) const {
  if (session_ != nullptr && session_->kind().options().durable) {
    throw Error(Code::internal,
                "in a durable Session, use post in place of publish: the message has to wait for "
                "the commit");
  }
  detail::OutgoingCall call = publishing(topic_->plan, key_, std::move(post));
  call.once = options.once;
  return await_cursor(*topic_, std::move(call));
}

void AnyTopicKey::send_post(Post post) const {
  post_call(topic_->version.runtime(), session_, publishing(topic_->plan, key_, std::move(post)));
}

Step<std::vector<std::string>> AnyTopicKey::members() const {
  return await_members(*topic_, key_);
}

Step<std::string> AnyTopicKey::latest() const {
  return await_latest(*topic_, key_);
}

Step<Erased> AnyTopicKey::listen(std::optional<std::string> since) const {
  return open_inbox(*topic_, key_, std::move(since));
}

Step<std::vector<Published<Post>>> AnyTopicKey::read_before(std::optional<std::string> cursor,
                                                            std::size_t limit) const {
  return read_page(*topic_, key_, std::move(cursor), limit);
}

}  // namespace gyre
