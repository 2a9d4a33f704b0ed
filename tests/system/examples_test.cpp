#include <fmt/core.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "support/node_test.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

struct Logged {
  std::string method;
  std::string target;
  std::string version;
};

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    escaped += fmt::format("%{:02x}", static_cast<unsigned char>(byte));
  }
  return escaped;
}

class Examples : public NodeTest {
 protected:
  /// Keeps a request in flight on each of 64 connections, then compares every path's count.
  void expect_exact_counts(const std::vector<Logged>& log) {
    start({"workers=4", "modules=" + built("examples/hello/hello.so")});
    std::map<std::string, int> expected;
    std::array<std::optional<Client>, 64> clients;
    for (std::size_t index = 0; index < log.size() + clients.size(); ++index) {
      std::optional<Client>& client = clients[index % clients.size()];
      if (index >= clients.size()) {
        const Logged& earlier = log[index - clients.size()];
        const Reply reply = client->read_reply(earlier.method == "HEAD");
        ASSERT_EQ(reply.status, 200) << earlier.target;
        if (reply.header("connection") == "close") {
          client.reset();
        }
      }
      if (index < log.size()) {
        const auto& [method, target, version] = log[index];
        ++expected[target.substr(0, target.find('?'))];
        if (!client) {
          client = connect();
        }
        client->send(fmt::format("{} {} {}\r\nHost: test\r\n\r\n", method, target, version));
      }
    }
    Client reader = connect();
    for (const auto& [path, count] : expected) {
      ASSERT_EQ(reader.get("/_hits?path=" + escape(path)).body,
                fmt::format(R"({{"hits":{}}})", count))
          << path;
    }
    EXPECT_EQ(reader.get("/_hits?path=/never").body, R"({"hits":0})");
  }
};

TEST_F(Examples, HelloCountsEveryPathOfAGeneratedLog) {
  std::mt19937 random(1);
  constexpr std::array methods{"GET", "GET", "HEAD", "POST", "OPTIONS"};
  constexpr std::array shapes{"/{}", "//{}/", "/a%20{}?q=100%", "/%E8%F1{};x", "/{}?p://a/b"};
  std::vector<Logged> log(3000);
  for (Logged& entry : log) {
    entry = {methods[random() % methods.size()],
             fmt::format(fmt::runtime(shapes[random() % shapes.size()]), random() % 50),
             random() % 10 == 0 ? "HTTP/1.0" : "HTTP/1.1"};
  }
  expect_exact_counts(log);
}

TEST_F(Examples, HelloCountsEveryPathOfARealLog) {
  std::ifstream lines(GYRE_DATA_FOLDER "/access-log/access.log");
  if (!lines) {
    GTEST_SKIP() << "no access log under " GYRE_DATA_FOLDER;
  }
  std::vector<Logged> log;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find('"') + 1;
    Logged& entry = log.emplace_back();
    std::istringstream(line.substr(start, line.find("\" ", start) - start)) >> entry.method >>
        entry.target >> entry.version;
  }
  ASSERT_EQ(log.size(), 10'000U);
  expect_exact_counts(log);
}

TEST_F(Examples, CartsDoesWhatTheTutorialShows) {
  file = built("examples/carts/gyre.toml");
  start({"listen=0", "io=" + io_name(), "state_dir=" + folder.path("state"),
         "settings.shop.hold=1s"});
  Client client = connect();
  const auto add = [&](std::string_view json) { return client.ask("POST", "/carts/ann", json); };
  EXPECT_EQ(client.get("/carts/ann").status, 404);
  EXPECT_EQ(add(R"({"item":"pen"})").body, R"({"pen":1})");
  EXPECT_EQ(add(R"({"item":"ink","count":2})").body, R"({"ink":2,"pen":1})");
  EXPECT_THAT(add(R"({"item":"ink","count":"two"})").body, HasSubstr(R"("field":"count")"));
  EXPECT_EQ(add(R"({"item":"ink","count":99})").status, 409);
  EXPECT_EQ(client.get("/compare/ann/bob").body, R"([{"ink":2,"pen":1},null])");
  wait_until([&] { return client.get("/carts/ann").status == 404; });
  add(R"({"item":"pen"})");
  EXPECT_EQ(client.ask("DELETE", "/carts/ann").status, 204);
  EXPECT_EQ(client.get("/carts/ann").status, 404);
}

class NotesExample : public NodeTest {
 protected:
  /// The JSON string at `"name":"`.
  static std::string text_of(const Reply& reply, const std::string& name) {
    const std::size_t start = reply.body.find('"' + name + "\":\"") + name.size() + 4;
    return reply.body.substr(start, reply.body.find('"', start) - start);
  }

  void expect_private_notes(const std::string& url) {
    file = built("examples/notes/gyre.toml");
    setenv("NOTES_SECRET", std::string(64, 's').c_str(), 1);
    const Settings settings{"listen=0",
                            "workers=2",
                            "io=" + io_name(),
                            "state_dir=" + folder.path("state"),
                            "sql.notes.url=" + url,
                            "rate_limit.accounts.requests=6",
                            "rate_limit.accounts.per=1h",
                            "settings.passwords.cost=16"};
    EXPECT_THAT(succeed("migrate", settings), HasSubstr("002_notes.sql"));
    start(settings);
    Client client = connect();
    const auto enter = [&](const char* path, const char* name, const char* password) {
      return client.ask("POST", path,
                        fmt::format(R"({{"name":"{}","password":"{}"}})", name, password));
    };
    const auto bearer = [](const Reply& reply) {
      return "Authorization: Bearer " + text_of(reply, "token") + "\r\n";
    };
    EXPECT_EQ(enter("/users", "ann", "short").status, 422);
    EXPECT_EQ(enter("/users", "ann", "correct horse").status, 201);
    EXPECT_EQ(enter("/users", "ann", "another horse").status, 409);
    EXPECT_EQ(enter("/login", "ann", "another horse").status, 401);
    const std::string ann = bearer(enter("/login", "ann", "correct horse"));
    const std::string bob = bearer(enter("/users", "bob", "battery staple"));
    EXPECT_EQ(enter("/login", "ann", "one guess more").status, 429);

    EXPECT_EQ(client.get("/notes").status, 401);
    EXPECT_EQ(client.ask("POST", "/notes", R"({"title":""})", ann).status, 422);
    const std::string note =
        client.ask("POST", "/notes", R"({"title":"Ink"})", ann).header("location");
    for (const char* method : {"GET", "PATCH", "DELETE"}) {
      EXPECT_EQ(client.ask(method, note, "", bob).status, 404) << method;
    }
    EXPECT_EQ(client.ask("GET", "/notes", "", bob).body, "[]");
    EXPECT_EQ(text_of(client.ask("PATCH", note, R"({"body":"Blue"})", ann), "title"), "Ink");
    EXPECT_EQ(text_of(client.ask("GET", "/notes?limit=1", "", ann), "body"), "Blue");
    EXPECT_EQ(client.ask("DELETE", note, "", ann).status, 204);
    EXPECT_EQ(client.ask("GET", note, "", ann).status, 404);
    EXPECT_THAT(client.get("/openapi.json").body, HasSubstr("/notes/{id}"));
  }
};

TEST_F(NotesExample, KeepsEachUsersNotesOnSqlite) {
  expect_private_notes("sqlite:notes.db");
}

TEST_F(NotesExample, KeepsEachUsersNotesOnPostgresql) {
  SqlServer server(SqlServer::Kind::postgresql);
  expect_private_notes(server.url(server.make_database()));
}

}  // namespace
}  // namespace gyre::testing
