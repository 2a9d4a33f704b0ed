// A Topic's settings and cursors, and the news that its sequencers send to workers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gyre/app/topic.hpp>

namespace gyre {

/// The table [topic.NAME].
struct TopicOptions {
  /// How long messages are kept. By default not at all, or for ever if it is durable.
  std::optional<Duration> history;
  /// The most that are kept for a key. By default 1,000, or any number if it is durable.
  std::optional<std::uint64_t> history_entries;
  bool durable = false;
  bool presence = false;
  ByteSize max_message{1 << 20};
  /// How long an idempotency key is remembered.
  std::optional<Duration> remember;
  /// In a cluster, the nodes that put its messages in order.
  Role role = Role::logic;
};

/// It holds nothing of a module's.
struct TopicPlan {
  bool has_history() const { return options.history > Duration::zero(); }

  std::string name;
  TopicOptions options;
  /// The names of its Session types.
  std::string channel;
  std::string archive;
};

struct TopicDefinition {
  Version& version;
  TopicPlan plan;
  std::string_view message_type;
};

struct Cursor {
  /// Nothing if it is malformed.
  static std::optional<Cursor> parse(std::string_view text);
  std::string to_text() const;

  /// Tells one life of a key's sequencer from the next. A durable Topic's is always 0.
  std::uint32_t epoch = 0;
  std::uint64_t number = 0;
};

/// The payload of a Notice, whose name is the Topic's.
struct Bulletin {
  enum class Kind : std::uint8_t {
    message,
    welcome,  ///< Answers a join. The body is the JSON of the members.
    joined,   ///< The body is the user.
    left,
    check,  ///< The worker may have missed something, and should join again.
  };

  static std::optional<Bulletin> read(std::string_view bytes);
  Buffer write() const;

  Kind kind;
  detail::Post::Form form = {};
  Cursor cursor = {};
  std::string_view key;
  std::string_view body = {};
};

}  // namespace gyre
