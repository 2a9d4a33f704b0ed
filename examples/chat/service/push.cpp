// The push API. A notice for a room is stored for each of its members, so a device follows only two
// keys however many rooms it is in, and an event stream never outlives a membership.

#include <vector>

#include "notes/secrets.hpp"
#include "push.gyre.hpp"
#include "room.hpp"
#include "routes.hpp"

namespace chat {
namespace {

namespace http = gyre::http;

struct PushSettings {
  gyre::Secret key;
};

struct RequireKey {
  gyre::Settings<PushSettings> push;

  void operator()(http::Request request, http::ReplyHeaders headers) const {
    constexpr std::string_view scheme = "Bearer ";
    const std::string_view given = request.header("Authorization").value_or("");
    if (!given.starts_with(scheme) ||
        !is_same_hash(given.substr(scheme.size()), push->key.reveal())) {
      headers.set("WWW-Authenticate", "Bearer");
      throw gyre::Error(gyre::Code::unauthenticated, "this needs the push key");
    }
  }
};

struct Push {
  std::optional<std::string> to;
  std::string id;
  std::string text;
  std::optional<std::string> kind;

  static void constrain(gyre::Rules<Push> rules) {
    rules(&Push::to).check(name_rule, is_room);
    rules(&Push::id).length(1, 40);
    rules(&Push::text).length(1, 16'000);
    rules(&Push::kind).length(1, 40);
  }
};

struct ToUser {
  gyre::Sessions<Account> accounts;
  gyre::Topic<Notice> notices;

  gyre::Step<> operator()(Push push) const {
    const std::string user = push.to.value_or("");
    if (!co_await accounts[user].call_if_exists<&Account::list_rooms>()) {
      throw gyre::Error(gyre::Code::not_found, "there is no such user");
    }
    co_await notices[own_key(user)].publish({push.id, push.text, push.kind, {}},
                                            {.once = "/" + push.id});
  }
};

struct ToRoom {
  gyre::Sessions<Room> rooms;
  gyre::Topic<Notice> notices;

  gyre::Step<> operator()(Push push) const {
    const auto room = co_await rooms[push.to.value_or("")].call_if_exists<&Room::details>();
    if (!room) {
      throw gyre::Error(gyre::Code::not_found, "there is no such room");
    }
    const Notice notice{push.id, push.text, push.kind, push.to};
    std::vector<gyre::Step<std::string>> storing;
    storing.reserve(room->members.size());
    for (const auto& [user, read] : room->members) {
      storing.push_back(notices[own_key(user)].publish(notice, {.once = *push.to + "/" + push.id}));
    }
    co_await gyre::all(std::move(storing));
  }
};

struct ToEveryone {
  gyre::Topic<Notice> notices;

  gyre::Step<> operator()(Push push) const {
    // Whoever names a target does not mean this to be read by all.
    if (push.to) {
      throw gyre::Error(gyre::Code::invalid_argument, "a push to everyone takes no target", "to");
    }
    co_await notices[everyone].publish({push.id, push.text, push.kind, {}}, {.once = push.id});
  }
};

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

template <class Cmd>
struct OverGrpc {
  gyre::Service<Cmd> deliver;

  gyre::Step<v1::Stored> operator()(const v1::Notice& notice) const {
    const Push push{unless_empty(notice.to()), notice.id(), notice.text(),
                    unless_empty(notice.kind())};
    gyre::validate(push);
    co_await deliver(push);
    co_return v1::Stored();
  }
};

template <class Cmd, class Method>
void offer(gyre::App& app, const http::Group& group, std::string_view route, const Method& method) {
  app.service<Cmd>();
  group.cmd<Cmd>(route);
  group.rpc<OverGrpc<Cmd>>(method);
}

}  // namespace

void add_push(gyre::App& app) {
  if (app.handle<gyre::Settings<PushSettings>>("push")->key.reveal().size() < 32) {
    throw gyre::Error(gyre::Code::invalid_argument,
                      "settings.push.key needs 32 bytes or more; use `openssl rand -hex 32`");
  }
  const auto back_ends = app.group("/push").use<RequireKey>();
  offer<ToUser>(app, back_ends, "POST /users/{to}", v1::Push::ToUser);
  offer<ToRoom>(app, back_ends, "POST /rooms/{to}", v1::Push::ToRoom);
  offer<ToEveryone>(app, back_ends, "POST /everyone", v1::Push::ToEveryone);
}

}  // namespace chat
