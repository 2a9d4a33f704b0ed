// A user's durable Session, whose key is their name.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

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
  /// One more ends the oldest.
  static constexpr std::size_t most_logins = 100;

  void create(Password chosen);

  // These two take the hash that the caller has matched, and refuse it if it has changed since.

  gyre::Step<> log_in(std::string hash, std::string login, std::optional<gyre::Duration> lifetime);
  /// Ends the other logins.
  gyre::Step<> change_password(std::string hash, Password chosen, std::string login);

  gyre::Step<> log_out(std::string login);
  gyre::Step<> log_out_others(const std::string& login);

  /// False if there is no space.
  bool add_room(const std::string& room);
  void drop_room(const std::string& room) { rooms.erase(room); }

  std::optional<Password> read_password() const { return password; }
  bool has_login(const std::string& login) const { return std::ranges::count(logins, login) > 0; }
  std::set<std::string> list_rooms() const { return rooms; }
  bool has_space_for(const std::string& room) const {
    return rooms.size() < most_rooms || rooms.contains(room);
  }

  void require_hash(const std::string& hash) const;
  gyre::Step<> end_logins(std::vector<std::string> ending);

  gyre::Self self;
  gyre::http::Users users;

  std::optional<Password> password;
  /// The `sid` of each token that still serves, oldest first.
  std::vector<std::string> logins;
  /// Only an index, which each Room keeps up. The Room says who is a member.
  std::set<std::string> rooms;
};

/// The same for a name that nobody has.
[[noreturn]] void refuse_password();

gyre::Step<> require_login(gyre::SessionRef<Account> account, std::string login);

/// The guard that follows a token's or a ticket's own.
struct StillLoggedIn {
  gyre::Sessions<Account> accounts;

  gyre::Step<> operator()(Me me) const { return require_login(accounts[me->sub], me->sid); }
};

}  // namespace chat
