#include <fmt/core.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "support/node_test.hpp"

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

}  // namespace
}  // namespace gyre::testing
