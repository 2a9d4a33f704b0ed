// What examples/chat does by its timers, on a virtual clock.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <gyre/gyre.hpp>
#include <gyre/testing.hpp>

#include "support/real_node.hpp"

namespace gyre::testing {
namespace {

using namespace std::chrono_literals;

struct Credentials {
  std::string name = "ann";
  std::string password = "correct horse";
};

struct Token {
  std::string token;
};

struct Ticket {
  std::string ticket;
};

http::ClientRequest signed_with(const std::string& token, std::string method,
                                const std::string& path) {
  return {.method = std::move(method),
          .target = path,
          .headers = {{"Authorization", "Bearer " + token}}};
}

class ChatTimers : public ::testing::Test {
 protected:
  std::string token_from(const std::string& path) {
    return from_json<Token>(app.post(path, Credentials()).body).token;
  }

  http::ClientReply get(const std::string& token, const std::string& path) {
    return app.send(signed_with(token, "GET", path));
  }

  const std::string secret = std::string(32, 's');
  TestApp app{TestApp::load(built("examples/chat/chat.so")),
              {.file = built("examples/chat/gyre.toml"),
               .overrides = {"jwt.login.secret=" + secret, "jwt.ticket.secret=" + secret,
                             "settings.push.key=" + secret, "settings.passwords.cost=2",
                             "jwt.login.lifetime=10m", "rate_limit.accounts.requests=1000"}}};
};

TEST_F(ChatTimers, CloseASocketWhenItsTokenExpires) {
  const std::string token = token_from("/api/users");
  const auto ticket = from_json<Ticket>(app.send(signed_with(token, "POST", "/api/tickets")).body);
  const TestSocket socket = app.websocket("/socket?ticket=" + ticket.ticket);
  EXPECT_EQ(socket.receive(9min), std::nullopt);
  socket.send(R"({"event": "ping", "id": 1})");
  EXPECT_NE(socket.receive(), std::nullopt);

  const std::string later = token_from("/api/login");
  EXPECT_EQ(socket.receive(2min), std::nullopt);
  EXPECT_EQ(socket.client().closing().code, 4001);
  EXPECT_EQ(get(token, "/api/rooms").status, 401);
  EXPECT_EQ(get(later, "/api/rooms").status, 200);
}

TEST_F(ChatTimers, KeepOnlyTheLatestHundredTokens) {
  const std::string first = token_from("/api/users");
  const std::string second = token_from("/api/login");
  for (int count = 2; count <= 100; ++count) {
    token_from("/api/login");
  }
  EXPECT_EQ(get(first, "/api/rooms").status, 401);
  EXPECT_EQ(get(second, "/api/rooms").status, 200);
}

// Each crash comes a little later in the join, until one leaves it half done.
TEST_F(ChatTimers, FinishAJoinThatACrashHasCutShort) {
  const std::string token = token_from("/api/users");
  for (int turns = 0; turns < 200; ++turns) {
    const std::string room = fmt::format("r{}", turns);
    app.spawn([&]() -> Step<> {
      const http::Client client = app.client();
      try {
        co_await client.send(signed_with(token, "PUT", "/api/rooms/" + room));
      } catch (const Error&) {
        co_return;
      }
    });
    app.spawn([&]() -> Step<> {
      for (int turn = 0; turn < turns; ++turn) {
        co_await yield();
      }
      for (unsigned worker = 0; worker < 3; ++worker) {
        app.kill(worker);
      }
    });
    app.join();
    app.advance(1s);
    const auto is_listed = [&] { return get(token, "/api/rooms").body.contains('"' + room + '"'); };
    if (get(token, "/api/rooms/" + room).status == 200 && !is_listed()) {
      app.advance(10s);
      EXPECT_TRUE(is_listed());
      return;
    }
  }
  FAIL() << "no crash came between the two commits, with the seed " << app.seed();
}

}  // namespace
}  // namespace gyre::testing
