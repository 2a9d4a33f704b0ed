// A room's durable Session: who is in it, and how far each has read. Its messages are in a Topic
// under the same key. A direct conversation is a room that only its two users can be in.
#pragma once

#include <map>
#include <set>
#include <string>

#include "account.hpp"

namespace chat {

enum class Access { public_, private_, direct };

struct RoomDetails {
  Access access;
  std::string owner;
  /// With the cursor that each has read up to.
  std::map<std::string, std::string> members;
};

struct Room {
  static constexpr std::size_t most_members = 1000;

  // Each of these four is safe to repeat. `start` is where a new member has read up to.

  /// The first to join makes the room, and chooses its access.
  void join(const std::string& user, Access wanted, const std::string& start);
  void invite(const std::string& by, const std::string& user, const std::string& start);
  void pair(const std::string& one, const std::string& other, const std::string& start);
  void remove(const std::string& by, const std::string& user);

  /// Brings the user's account and devices into line with a change that has been committed. Gives
  /// whether they are a member, which they are not if their account has no space.
  gyre::Step<bool> settle(std::string user);

  void mark_read(const std::string& user, const std::string& cursor);

  /// Nothing if the user is not a member.
  std::optional<std::string> read_mark(const std::string& user) const;
  RoomDetails details() const { return {access, owner, members}; }

  void admit(const std::string& user, const std::string& start);
  void note_change(const std::string& user);

  gyre::Self self;
  gyre::Sessions<Account> accounts;
  gyre::Topic<Signal> signals;
  gyre::http::Users users;

  Access access = Access::public_;
  /// A member; or the last to leave, who alone may return to an empty private room.
  std::string owner;
  std::map<std::string, std::string> members;
  std::set<std::string> unsettled;
};

/// The same for a room that does not exist.
[[noreturn]] void refuse_stranger();

/// Gives the cursor that the user has read up to.
gyre::Step<std::string> require_member(gyre::SessionRef<Room> room, std::string user);

}  // namespace chat
