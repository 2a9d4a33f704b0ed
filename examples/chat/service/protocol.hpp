// What clients and the service say to each other. web/chat.js has the same types.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <gyre/push.hpp>

namespace chat {

/// The claims of a token, and of the tickets that it has been given.
struct User {
  std::string sub;
  /// Which of the user's logins it is.
  std::string sid;
};
using Me = gyre::http::Guarded<User>;

struct Message {
  /// The sender's choice.
  std::string id;
  std::string from;
  std::string text;
  std::chrono::sys_time<gyre::Duration> time;
};

/// What a back end has pushed.
struct Notice {
  std::string id;
  std::string text;
  std::optional<std::string> kind;
  std::optional<std::string> room;
};

/// News that is not stored. A client that has missed some asks for the rooms again.
struct Signal {
  enum class Kind { typing, read, members, rooms };

  Kind kind;
  std::string user;
  std::optional<std::string> cursor = {};
};

/// With no capitals and nothing beyond ASCII, one name cannot pass for another.
inline bool is_name(const std::string& text) {
  return !text.empty() && text.size() <= 32 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}
inline constexpr const char* name_rule = "must be 1 to 32 of a-z, 0-9, - and _";

// No name has any of these marks, so the keys cannot be a room's or each other's.

inline std::string own_key(const std::string& user) {
  return "@" + user;
}
inline std::string direct_room(const std::string& one, const std::string& other) {
  return std::min(one, other) + ":" + std::max(one, other);
}
inline constexpr std::string_view everyone = "*";

inline bool is_room(const std::string& text) {
  const std::size_t colon = text.find(':');
  return is_name(text.substr(0, colon)) &&
         (colon == std::string::npos || is_name(text.substr(colon + 1)));
}

struct InRoom {
  std::string room;

  static void constrain(gyre::Rules<InRoom> rules) {
    rules(&InRoom::room).check(name_rule, is_room);
  }
};

struct Draft {
  std::string room;
  std::string id;
  std::string text;

  static void constrain(gyre::Rules<Draft> rules) {
    rules(&Draft::room).check(name_rule, is_room);
    rules(&Draft::id).length(1, 40);
    rules(&Draft::text).length(1, 4000);
  }
};

}  // namespace chat
