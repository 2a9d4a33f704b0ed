// Lists the Sessions and the routes, and serves the web client.

#include <gyre/jwt.hpp>

#include "room.hpp"
#include "routes.hpp"

namespace chat {
namespace {

namespace http = gyre::http;

struct PerUser {
  http::RateLimit limit{"api", {.requests = 50, .burst = 1000}};

  gyre::Step<> operator()(http::Request request, Me me) const {
    return limit.count(request, me->sub);
  }
};

void forbid_foreign_content(http::ReplyHeaders headers) {
  headers.set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
}

}  // namespace
}  // namespace chat

void gyre_module(gyre::App& app) {
  using namespace chat;
  app.session<Account, &Account::create, &Account::log_in, &Account::change_password,
              &Account::log_out, &Account::log_out_others, &Account::has_login, &Account::add_room,
              &Account::drop_room, &Account::read_password, &Account::list_rooms,
              &Account::has_space_for>({.durable = true});
  app.session<Room, &Room::join, &Room::invite, &Room::pair, &Room::remove, &Room::settle,
              &Room::mark_read, &Room::read_mark, &Room::details>({.durable = true});

  const auto signed_in =
      app.group("/api").use(gyre::jwt<User>("login")).use<StillLoggedIn>().use<PerUser>();
  add_login(app, signed_in);
  add_rooms(signed_in);
  add_messaging(app, signed_in);
  add_event_stream(app, signed_in);
  add_push(app);
  app.group().use(forbid_foreign_content).cmd("GET /{*path}", gyre::http::Files("web"));
}
