// A user's notices as server-sent events. An http::Events could not be ended with its login.

#include <gyre/jwt.hpp>
#include <gyre/reflect/json.hpp>

#include "account.hpp"
#include "routes.hpp"

namespace chat {
namespace {

namespace http = gyre::http;
using namespace std::chrono_literals;

constexpr gyre::Duration time_between_pings = 10s;
constexpr gyre::Duration time_to_notice_a_stop = 1s;

/// One of a stream's two keys.
struct Feed {
  gyre::Step<> start(std::optional<std::string> since) {
    if (!since) {
      since = co_await key.latest();
    }
    cursor = *since;
    subscription.emplace(co_await key.subscribe(cursor));
  }

  gyre::Step<> wait() {
    try {
      arrival = co_await subscription.value().next();
    } catch (const gyre::Error& error) {
      if (error.code() != gyre::Code::overloaded) {
        throw;
      }
      is_dropped = true;
    }
  }

  gyre::TopicKey<Notice> key;
  std::string cursor = {};
  std::optional<gyre::Subscription<Notice>> subscription = {};
  std::optional<gyre::Published<Notice>> arrival = {};
  bool is_dropped = false;
};

struct Stream {
  /// An event's id is the two cursors, with a comma between them.
  gyre::Step<> start(std::string id) {
    const std::size_t comma = id.find(',');
    if (id.empty() || id == "0") {
      const auto since = id.empty() ? std::nullopt : std::optional(id);
      co_await gyre::all(own.start(since), general.start(since));
    } else if (comma != std::string::npos) {
      co_await gyre::all(own.start(id.substr(0, comma)), general.start(id.substr(comma + 1)));
    } else {
      throw gyre::Error(gyre::Code::invalid_argument, "that is not the id of an event");
    }
  }

  gyre::Step<> send(std::string name, std::string data) {
    next_ping = gyre::Clock::now() + time_between_pings;
    const std::string id = own.cursor + "," + general.cursor;
    co_await out.send({.data = data, .name = name, .id = id});
  }

  gyre::Step<> pass_on(Feed& feed) {
    const auto arrival = std::exchange(feed.arrival, std::nullopt);
    if (!arrival) {
      co_return;
    }
    feed.cursor = arrival->cursor;
    if (arrival->message) {
      co_await send("", gyre::to_json(*arrival->message));
    } else {
      co_await send("gap", "{}");
    }
  }

  http::EventStream out;
  Feed own;
  Feed general;
  gyre::TimePoint next_ping = {};
};

struct Follow {
  gyre::Sessions<Account> accounts;
  gyre::Topic<Notice> notices;

  struct Request {
    std::optional<std::string> since;
  };

  gyre::Step<> operator()(Me me, Request request, http::EventStream out) const {
    Stream stream{out, {notices[own_key(me->sub)]}, {notices[everyone]}};
    co_await stream.start(std::string(out.last_event_id().value_or(request.since.value_or(""))));
    while (!out.is_stopping() && !stream.own.is_dropped && !stream.general.is_dropped) {
      const bool has_news = stream.own.arrival || stream.general.arrival;
      if (!has_news && gyre::Clock::now() < stream.next_ping) {
        co_await gyre::any(stream.own.wait(), stream.general.wait(),
                           gyre::sleep(time_to_notice_a_stop));
      } else if (!co_await accounts[me->sub].call<&Account::has_login>(me->sid)) {
        co_return;
      } else if (has_news) {
        co_await stream.pass_on(stream.own);
        co_await stream.pass_on(stream.general);
      } else {
        co_await stream.send("ping", "{}");
      }
    }
  }
};

}  // namespace

void add_event_stream(gyre::App& app, const http::Group& signed_in) {
  signed_in.cmd<Follow>("GET /events");
  app.group().use(gyre::jwt<User>("ticket")).use<StillLoggedIn>().cmd<Follow>("GET /events");
}

}  // namespace chat
