// Lists a user's rooms, and changes who is in them.

#include <vector>

#include "room.hpp"
#include "routes.hpp"

namespace chat {
namespace {

struct Summary {
  std::string name;
  std::string read;
  std::string latest;
  std::uint64_t unread;
  /// The numbers of the user's own messages after `read`, which `unread` leaves out.
  std::vector<std::uint64_t> own = {};
};

struct ListRooms {
  /// A send that moved its sender's read mark would cost a second commit, and pass over what they
  /// have not seen. So their own messages are looked for here, among this many.
  static constexpr std::uint64_t most_looked_at = 50;
  static constexpr std::size_t rooms_at_once = 16;

  gyre::Sessions<Account> accounts;
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  gyre::Step<std::vector<Summary>> operator()(Me me) const {
    const auto names = co_await accounts[me->sub].call<&Account::list_rooms>();
    const auto ask = [&](const std::string& name) { return summarise(name, me->sub); };
    std::vector<Summary> list;
    for (std::optional<Summary>& summary : co_await gyre::all(names, ask, rooms_at_once)) {
      if (summary) {
        list.push_back(std::move(*summary));
      }
    }
    co_return list;
  }

  gyre::Step<std::optional<Summary>> summarise(std::string name, std::string user) const {
    const auto read = co_await rooms[name].call<&Room::read_mark>(user);
    if (!read) {
      co_return std::nullopt;
    }
    const std::string latest = co_await messages[name].latest();
    // A Topic that is not durable may have started its count afresh.
    const std::uint64_t count = gyre::number_of(latest);
    const std::uint64_t mark = std::min(count, gyre::number_of(*read));
    Summary summary{name, *read, latest, count - mark};
    if (count == mark) {
      co_return summary;
    }
    const std::size_t limit = std::min(count - mark, most_looked_at);
    for (const auto& [cursor, message] : co_await messages[name].history(limit)) {
      const std::uint64_t number = gyre::number_of(cursor);
      if (message && message->from == user && number > mark && number <= count) {
        summary.own.push_back(number);
        --summary.unread;
      }
    }
    co_return summary;
  }
};

struct ShowRoom {
  gyre::Sessions<Room> rooms;

  gyre::Step<RoomDetails> operator()(Me me, InRoom in) const {
    const auto details = co_await rooms[in.room].call_if_exists<&Room::details>();
    if (!details || !details->members.contains(me->sub)) {
      refuse_stranger();
    }
    co_return *details;
  }
};

[[noreturn]] void refuse_for_space() {
  throw gyre::Error(gyre::Code::conflict, "that user is in too many rooms");
}

gyre::Step<> settle_admission(gyre::SessionRef<Room> room, std::string user) {
  if (!co_await room.call<&Room::settle>(user)) {
    refuse_for_space();
  }
}

gyre::Step<> require_space(gyre::SessionRef<Account> account, std::string room) {
  const auto has_space = co_await account.call_if_exists<&Account::has_space_for>(room);
  if (!has_space) {
    throw gyre::Error(gyre::Code::not_found, "there is no such user");
  }
  if (!*has_space) {
    refuse_for_space();
  }
}

struct Join {
  gyre::Sessions<Account> accounts;
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  struct Request {
    std::string room;
    bool private_ = false;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::room).check(name_rule, is_name);
    }
  };

  gyre::Step<> operator()(Me me, Request request) const {
    co_await require_space(accounts[me->sub], request.room);
    const std::string start = co_await messages[request.room].latest();
    const auto room = rooms[request.room];
    co_await room.call<&Room::join>(me->sub, request.private_ ? Access::private_ : Access::public_,
                                    start);
    co_await settle_admission(room, me->sub);
  }
};

struct Member {
  std::string room;
  std::string user;

  static void constrain(gyre::Rules<Member> rules) {
    rules(&Member::room).check(name_rule, is_room);
    rules(&Member::user).check(name_rule, is_name);
  }
};

struct Invite {
  gyre::Sessions<Account> accounts;
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  gyre::Step<> operator()(Me me, Member member) const {
    co_await require_space(accounts[member.user], member.room);
    const std::string start = co_await messages[member.room].latest();
    const auto room = rooms[member.room];
    if (!co_await room.call_if_exists<&Room::invite>(me->sub, member.user, start)) {
      refuse_stranger();
    }
    co_await settle_admission(room, member.user);
  }
};

struct Remove {
  gyre::Sessions<Room> rooms;

  gyre::Step<> operator()(Me me, Member member) const {
    const auto room = rooms[member.room];
    // A stranger cannot tell whether the room exists, which would show who writes to whom.
    if (co_await room.call_if_exists<&Room::remove>(me->sub, member.user)) {
      co_await room.call<&Room::settle>(member.user);
    } else if (member.user != me->sub) {
      refuse_stranger();
    }
  }
};

struct OpenDirect {
  gyre::Sessions<Account> accounts;
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  struct Request {
    std::string user;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::user).check(name_rule, is_name);
    }
  };

  gyre::Step<InRoom> operator()(Me me, Request other) const {
    const std::string name = direct_room(me->sub, other.user);
    co_await gyre::all(require_space(accounts[me->sub], name),
                       require_space(accounts[other.user], name));
    const std::string start = co_await messages[name].latest();
    const auto room = rooms[name];
    co_await room.call<&Room::pair>(me->sub, other.user, start);
    co_await gyre::all(settle_admission(room, me->sub), settle_admission(room, other.user));
    co_return InRoom{name};
  }
};

}  // namespace

void add_rooms(const gyre::http::Group& signed_in) {
  signed_in.cmd<ListRooms>("GET /rooms");
  signed_in.cmd<ShowRoom>("GET /rooms/{room}");
  signed_in.cmd<Join>("PUT /rooms/{room}");
  signed_in.cmd<Invite>("PUT /rooms/{room}/members/{user}");
  signed_in.cmd<Remove>("DELETE /rooms/{room}/members/{user}");
  signed_in.cmd<OpenDirect>("PUT /direct/{user}");
}

}  // namespace chat
