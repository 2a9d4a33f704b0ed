// Sending and receiving: a device's WebSocket, and the HTTP routes for a room's messages.

#include <openssl/sha.h>

#include <set>
#include <vector>

#include <gyre/jwt.hpp>

#include "notes/secrets.hpp"
#include "room.hpp"
#include "routes.hpp"

namespace chat {
namespace {

std::string digest_of(const std::string& text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return to_hex(std::span(digest).first<8>());
}

/// Ends once the message is stored, by this call or by an earlier one with the same id and text.
gyre::Step<> store(const gyre::Topic<Message>& messages, const std::string& from, Draft draft) {
  const auto now = std::chrono::floor<gyre::Duration>(gyre::WallClock::now());
  const gyre::PublishOptions options{.once = from + ":" + digest_of(draft.text) + draft.id};
  try {
    co_await messages[draft.room].publish({draft.id, from, std::move(draft.text), now}, options);
  } catch (const gyre::Error& error) {
    // A retry has a later time than the message that is stored, so it is reported as a conflict.
    if (error.code() != gyre::Code::conflict) {
      throw;
    }
  }
}

struct Reading {
  std::string room;
  std::string cursor;

  static void constrain(gyre::Rules<Reading> rules) {
    rules(&Reading::room).check(name_rule, is_room);
    rules(&Reading::cursor).length(1, 40);
  }
};

/// A socket's state. The ticket fills in `sub` and `sid`.
struct Device {
  std::string sub;
  std::string sid;
  /// Those that the user has been found to be in. Leaving one closes the socket.
  std::set<std::string> rooms = {};
  std::int64_t second = 0;
  int events_in_second = 0;
};

struct Limits {
  /// Messages, typing and read marks, for each socket.
  int events_per_second = 20;
};

struct Live {
  gyre::Sessions<Account> accounts;
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;
  gyre::Topic<Notice> notices;
  gyre::Topic<Signal> signals;
  gyre::Settings<Limits> limits;

  struct Listen {
    std::optional<std::string> own;
    std::optional<std::string> everyone;
  };

  struct Open {
    std::string room;
    std::optional<std::string> since;

    static void constrain(gyre::Rules<Open> rules) { rules(&Open::room).check(name_rule, is_room); }
  };

  /// Not in the handshake, since a logout just after that would not yet find the socket.
  gyre::Step<> check_login(gyre::Socket<Device> me) const {
    return require_login(accounts[me->sub], me->sid);
  }

  gyre::Step<> listen(gyre::Socket<Device> me, Listen since) const {
    co_await me.subscribe(signals[own_key(me->sub)]);
    co_await me.subscribe(notices[own_key(me->sub)], since.own);
    co_await me.subscribe(notices[everyone], since.everyone);
  }

  /// Gives those who are online.
  gyre::Step<std::vector<std::string>> open(gyre::Socket<Device> me, Open request) const {
    co_await enter(*me, request.room);
    co_await me.subscribe(messages[request.room], request.since);
    co_return (co_await me.subscribe(signals[request.room])).members;
  }

  gyre::Step<> send(gyre::Socket<Device> me, Draft draft) const {
    count_event(*me);
    co_await enter(*me, draft.room);
    co_await store(messages, me->sub, std::move(draft));
  }

  gyre::Step<> typing(gyre::Socket<Device> me, InRoom in) const {
    count_event(*me);
    co_await enter(*me, in.room);
    signals[in.room].post({Signal::Kind::typing, me->sub});
  }

  gyre::Step<> read(gyre::Socket<Device> me, Reading reading) const {
    count_event(*me);
    co_await enter(*me, reading.room);
    const std::string latest = co_await messages[reading.room].latest();
    if (gyre::number_of(reading.cursor) > gyre::number_of(latest)) {
      throw gyre::Error(gyre::Code::invalid_argument, "there is no such message", "cursor");
    }
    co_await rooms[reading.room].call<&Room::mark_read>(me->sub, reading.cursor);
  }

  gyre::Step<> enter(Device& device, const std::string& room) const {
    if (!device.rooms.contains(room)) {
      co_await require_member(rooms[room], device.sub);
      device.rooms.insert(room);
    }
  }

  void count_event(Device& device) const {
    const std::int64_t now = gyre::Clock::now().time_since_epoch() / std::chrono::seconds(1);
    if (std::exchange(device.second, now) != now) {
      device.events_in_second = 0;
    }
    if (++device.events_in_second > limits->events_per_second) {
      throw gyre::Error(gyre::Code::rate_limited, "too many events; wait for a second");
    }
  }
};

struct Send {
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  gyre::Step<> operator()(Me me, Draft draft) const {
    co_await require_member(rooms[draft.room], me->sub);
    co_await store(messages, me->sub, std::move(draft));
  }
};

struct History {
  gyre::Sessions<Room> rooms;
  gyre::Topic<Message> messages;

  struct Request {
    std::string room;
    std::optional<std::string> before;
    int limit = 50;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::room).check(name_rule, is_room);
      rules(&Request::limit).range(1, 200);
    }
  };

  gyre::Step<std::vector<gyre::Published<Message>>> operator()(Me me, Request page) const {
    co_await require_member(rooms[page.room], me->sub);
    co_return co_await messages[page.room].history(page.limit, page.before);
  }
};

}  // namespace

void add_messaging(gyre::App& app, const gyre::http::Group& signed_in) {
  signed_in.cmd<Send>("POST /rooms/{room}/messages");
  signed_in.cmd<History>("GET /rooms/{room}/messages");

  app.group()
      .use(gyre::jwt<User>("ticket"))
      .websocket("/socket", [](Me me) { return Device{me->sub, me->sid}; },
                 {.max_message = {64 << 10}})
      .on_open<&Live::check_login>()
      .on<&Live::listen>("listen")
      .on<&Live::open>("open")
      .on<&Live::send>("send")
      .on<&Live::typing>("typing")
      .on<&Live::read>("read")
      .on("ping", [] {});
}

}  // namespace chat
