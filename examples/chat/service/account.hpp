// A user's durable Session, whose key is their name.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "protocol.hpp"

namespace chat {

struct Password {
  int cost = 0;
  std::string salt = {};
  std::string hash = {};
};

struct Account {
  /// A socket has two subscriptions for each, and 1,000 at most.
  static constexpr std::size_t most_rooms = 400;

  void create(Password chosen) {
    if (password) {
      throw gyre::Error(gyre::Code::conflict, "that name is taken", "name");
    }
    password = std::move(chosen);
  }

  /// False if there is no space.
  bool add_room(const std::string& room) {
    if (!has_space_for(room)) {
      return false;
    }
    rooms.insert(room);
    return true;
  }
  void drop_room(const std::string& room) { rooms.erase(room); }

  std::optional<Password> read_password() const { return password; }
  std::set<std::string> list_rooms() const { return rooms; }
  bool has_space_for(const std::string& room) const {
    return rooms.size() < most_rooms || rooms.contains(room);
  }

  std::optional<Password> password;
  /// Only an index, which each Room keeps up. The Room says who is a member.
  std::set<std::string> rooms;
};

}  // namespace chat
