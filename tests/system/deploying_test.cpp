// What a service needs around it: its service manager, and a move from SQLite to PostgreSQL.

#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>

#include "support/node_test.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

using Deploying = NodeTest;

TEST_F(Deploying, TellsTheServiceManagerWhenItServesAndWhenItStops) {
  const auto own = net::Address::parse("unix:" + folder.path("notify"));
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  ASSERT_EQ(bind(socket.number(), own.native(), own.native_size()), 0);
  const auto told = [&] {
    std::string text(100, '\0');
    text.resize(std::max<ssize_t>(0, recv(socket.number(), text.data(), text.size(), 0)));
    return text;
  };
  const auto under_manager = [&] { setenv("NOTIFY_SOCKET", own.host().c_str(), 1); };

  EXPECT_EQ(gyre("run", {"modules=missing.so"}, under_manager).status, 1);
  EXPECT_EQ(told(), "");
  start({}, under_manager);
  EXPECT_EQ(told(), "READY=1");
  succeed("reload");
  succeed("stop");
  EXPECT_EQ(told(), "STOPPING=1");
  EXPECT_EQ(told(), "");
}

TEST_F(Deploying, CarriesStoredSessionsIntoPostgreSqlOnceAndOnlyWhileStopped) {
  SqlServer server(SqlServer::Kind::postgresql);
  const std::string database = server.make_database();
  const Settings target{"durable.url=" + server.url(database)};
  const auto refusal = [&](const Settings& settings) {
    const Finished finished = gyre("import-sessions", settings);
    return finished.status == 1 ? finished.output : "it was not refused";
  };
  EXPECT_THAT(refusal(target), HasSubstr("there is no file"));
  start();
  for (const char* path : {"/tally/a", "/tally/a?once=second", "/tally/%00%C3%A9"}) {
    ASSERT_EQ(connect().ask("POST", path).status, 200);
  }
  EXPECT_THAT(refusal(target), HasSubstr("already running"));
  succeed("stop");
  const std::string sqlite = folder.path("state/gyre-sessions.db");
  output_of({"sqlite3", sqlite,
             "INSERT INTO gyre_log SELECT 'Tally', x'00c3a9', 'notes', value, 5, 1, '\"é\"', NULL "
             "FROM generate_series(1, 2500)"});
  EXPECT_THAT(refusal({}), HasSubstr("set durable.url"));

  EXPECT_THAT(succeed("import-sessions", target),
              HasSubstr("imported 2 Sessions, 2500 Log entries and 1 idempotency keys"));
  EXPECT_EQ(
      server.ask(database,
                 R"(SELECT sum(number) FROM gyre_log WHERE key = '\x00c3a9' AND entry = '"é"')"),
      "3126250");
  EXPECT_THAT(refusal(target), HasSubstr("holds Sessions already"));
  EXPECT_EQ(output_of({"sqlite3", sqlite, "SELECT count(*) FROM gyre_sessions"}), "2");

  start(target);
  EXPECT_EQ(connect().ask("POST", "/tally/a").body, R"({"hits":3})");
  EXPECT_EQ(connect().ask("POST", "/tally/a?once=second").body, R"({"hits":2})");
  EXPECT_EQ(get("/tally/%00%C3%A9").body, R"({"hits":1})");
  succeed("stop");
}

}  // namespace
}  // namespace gyre::testing
