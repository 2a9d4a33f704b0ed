#include "room.hpp"

namespace chat {

using gyre::Code;
using gyre::Error;

void refuse_stranger() {
  throw Error(Code::permission_denied, "you are not a member of that room");
}

gyre::Step<std::string> require_member(gyre::SessionRef<Room> room, std::string user) {
  const auto mark = co_await room.call_if_exists<&Room::read_mark>(user);
  if (!mark || !*mark) {
    refuse_stranger();
  }
  co_return **mark;
}

void Room::join(const std::string& user, Access wanted, const std::string& start) {
  if (owner.empty()) {
    owner = user;
    access = wanted;
  }
  if (access != Access::public_ && user != owner && !members.contains(user)) {
    throw Error(Code::permission_denied, "that room is private; ask a member to add you");
  }
  if (access == Access::public_ && wanted != access) {
    throw Error(Code::conflict, "there is a public room of that name");
  }
  admit(user, start);
}

void Room::invite(const std::string& by, const std::string& user, const std::string& start) {
  if (!members.contains(by)) {
    refuse_stranger();
  }
  if (access == Access::direct) {
    throw Error(Code::permission_denied, "nobody can be added to a direct conversation");
  }
  admit(user, start);
}

void Room::pair(const std::string& one, const std::string& other, const std::string& start) {
  access = Access::direct;
  admit(one, start);
  admit(other, start);
}

void Room::remove(const std::string& by, const std::string& user) {
  if (by != user && !members.contains(by)) {
    refuse_stranger();
  }
  if (by != user && by != owner) {
    throw Error(Code::permission_denied, "only a room's owner can remove another member");
  }
  if (members.erase(user) == 0) {
    return;
  }
  if (user == owner && !members.empty()) {
    owner = members.begin()->first;
  }
  note_change(user);
}

void Room::admit(const std::string& user, const std::string& start) {
  if (members.contains(user)) {
    return;
  }
  if (members.size() >= most_members) {
    throw Error(Code::conflict, "that room is full");
  }
  if (members.empty() && access != Access::direct) {
    owner = user;
  }
  members.emplace(user, start);
  note_change(user);
}

// The Cmd that made the change settles it at once. The timer is committed with the change, and is
// tried until it succeeds, so a crash between the two leaves nothing half done.
void Room::note_change(const std::string& user) {
  unsettled.insert(user);
  self.timer(user).after<&Room::settle>(std::chrono::seconds(2), user);
  signals[self.key()].post({Signal::Kind::members, user});
}

gyre::Step<bool> Room::settle(std::string user) {
  if (!unsettled.contains(user)) {
    co_return members.contains(user);
  }
  // Several rooms may have seen the account's last space at once.
  if (members.contains(user)) {
    if (!co_await accounts[user].call<&Account::add_room>(self.key())) {
      remove(user, user);
    }
  }
  if (!members.contains(user)) {
    // This ends their subscriptions, and what their sockets remember of being members.
    constexpr int membership_changed = 4000;
    co_await users.disconnect(user, membership_changed, "you have left a room; connect again");
    co_await accounts[user].call<&Account::drop_room>(self.key());
  }
  signals[own_key(user)].post({Signal::Kind::rooms, user});
  self.timer(user).cancel();
  unsettled.erase(user);
  co_return members.contains(user);
}

void Room::mark_read(const std::string& user, const std::string& cursor) {
  const auto member = members.find(user);
  if (member == members.end()) {
    refuse_stranger();
  }
  // A device that is behind does not undo what another has read.
  if (gyre::number_of(cursor) > gyre::number_of(member->second)) {
    member->second = cursor;
    signals[self.key()].post({Signal::Kind::read, user, cursor});
  }
}

std::optional<std::string> Room::read_mark(const std::string& user) const {
  const auto member = members.find(user);
  return member != members.end() ? std::optional(member->second) : std::nullopt;
}

}  // namespace chat
