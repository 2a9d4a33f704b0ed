// `gyre::Topic<Message> rooms;` is ordered publish and subscribe, by key, across workers. The table
// [topic.rooms] in gyre.toml sets it up. Each key has one order, which every subscriber sees.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gyre/app/session_type.hpp>

namespace gyre {

struct PublishOptions {
  /// An idempotency key: a message that repeats one is not published again.
  std::string once = {};
};

/// A message, or with none, a gap: some are missing here, and cannot be had.
template <class T>
struct Published {
  /// To subscribe from, for all that follows this.
  std::string cursor;
  std::optional<T> message;
};

/// Where a new subscriber stands.
struct Joined {
  std::string cursor;
  /// If the Topic has presence: who is there, in order.
  std::vector<std::string> members = {};
};

/// How many messages its key had had at that cursor. A durable Topic never counts afresh, so two of
/// a key's cursors can be compared and subtracted by this. Throws if it is not a cursor.
std::uint64_t number_of(std::string_view cursor);

struct TopicDefinition;

namespace detail {

/// A message as it travels and is stored.
struct Post {
  enum class Form { json, text, binary };

  Form form = Form::json;
  /// Between Sessions, a binary one is in base64.
  std::string body = {};
};

template <class T>
Post to_post(const T& message) {
  if constexpr (std::is_same_v<T, std::string>) {
    return {Post::Form::text, message};
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return {Post::Form::binary, message.data};
  } else if constexpr (requires { T::is_raw_message; }) {
    return {message.is_text ? Post::Form::text : Post::Form::binary, std::string(message.data)};
  } else {
    Buffer json;
    encode(message, json);
    return {Post::Form::json, std::string(json.view())};
  }
}

template <class T>
Published<T> from_post(Published<Post> raw) {
  Published<T> read{std::move(raw.cursor)};
  if (raw.message) {
    if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Bytes>) {
      read.message = T{std::move(raw.message->body)};
    } else {
      read.message = decode<T>(raw.message->body);
    }
  }
  return read;
}

Step<Published<Post>> next_post(void* subscriber);
const TopicDefinition* find_topic(const Injection& injection, std::string_view message_type);

}  // namespace detail

/// One key of a Topic, whatever its messages are.
class AnyTopicKey {
 public:
  AnyTopicKey(const TopicDefinition& topic, Session* session, std::string key);

  const TopicDefinition& topic() const { return *topic_; }
  const std::string& key() const { return key_; }

  /// Who is subscribed, in any worker. The Topic needs presence.
  Step<std::vector<std::string>> members() const;
  /// The cursor of the latest message, even if that is no longer kept, or of the start.
  Step<std::string> latest() const;

 protected:
  Step<std::string> publish_post(detail::Post post, const PublishOptions& options) const;
  void send_post(detail::Post post) const;
  Step<Erased> listen(std::optional<std::string> since) const;
  Step<std::vector<Published<detail::Post>>> read_before(std::optional<std::string> cursor,
                                                         std::size_t limit) const;

 private:
  const TopicDefinition* topic_;
  Session* session_;
  std::string key_;
};

/// For a Step that takes a key's messages. It ends when it is destroyed.
template <class T>
class Subscription {
 public:
  explicit Subscription(Erased subscriber) : subscriber_(std::move(subscriber)) {}

  /// A cancelled wait loses nothing. Once 16 MiB have been left waiting, it gives those and then
  /// throws `overloaded`.
  Step<Published<T>> next() const {
    co_return detail::from_post<T>(co_await detail::next_post(subscriber_.get()));
  }

 private:
  Erased subscriber_;
};

template <class T>
class TopicKey : public AnyTopicKey {
 public:
  using AnyTopicKey::AnyTopicKey;

  /// Gives the message's cursor once it has its place in the order, and is stored if the Topic is
  /// durable. Cancellation is as for a Session's call.
  Step<std::string> publish(const T& message, const PublishOptions& options = {}) const {
    return publish_post(detail::to_post(message), options);
  }

  /// Publishes without waiting, and logs a failure. In a durable Session's method, the message
  /// leaves only once the method's changes are committed.
  void post(const T& message) const { send_post(detail::to_post(message)); }

  /// From now on, or from after a cursor. "0" is before the oldest message that is kept.
  Step<Subscription<T>> subscribe(std::optional<std::string> since = {}) const {
    return wrap(listen(std::move(since)));
  }

  /// Up to `limit` of the latest messages, or of those before a cursor, oldest first.
  Step<std::vector<Published<T>>> history(std::size_t limit,
                                          std::optional<std::string> before = {}) const {
    return decode_all(read_before(std::move(before), limit));
  }

 private:
  static Step<Subscription<T>> wrap(Step<Erased> listening) {
    co_return Subscription<T>(co_await std::move(listening));
  }
  static Step<std::vector<Published<T>>> decode_all(
      Step<std::vector<Published<detail::Post>>> reading) {
    std::vector<Published<T>> page;
    for (Published<detail::Post>& raw : co_await std::move(reading)) {
      page.push_back(detail::from_post<T>(std::move(raw)));
    }
    co_return page;
  }
};

template <class T>
class Topic {
 public:
  using IsHandle = void;

  /// A key is up to 1 KiB of UTF-8.
  TopicKey<T> operator[](std::string_view key) const {
    return {detail::injected(topic_, "Topic"), session_, std::string(key)};
  }
  template <std::integral Number>
  TopicKey<T> operator[](Number key) const {
    return (*this)[std::to_string(key)];
  }

  static Topic inject(const Injection& injection) {
    Topic topic;
    topic.topic_ = detail::find_topic(injection, reflect::type_name<T>());
    topic.session_ = injection.session;
    return topic;
  }

 private:
  const TopicDefinition* topic_ = nullptr;
  Session* session_ = nullptr;
};

}  // namespace gyre
