#include <fmt/core.h>

#include <set>

#include <gyre/net.hpp>

#include "support/authority.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Directed : public NodeTest {
 protected:
  void start_with(Settings settings) {
    settings.insert(settings.end(), {"modules=" + built("tests/edition1.so"), "workers=3"});
    start(settings);
  }

  /// `header` has {} where the key goes.
  void expect_owners_to_serve(std::string_view header) const {
    for (int key = 0; key < 30; ++key) {
      const std::string one = request("POST", fmt::format("/owner/k{}", key), "{}",
                                      fmt::format(fmt::runtime(header), key));
      Client client = connect();
      client.send(fmt::format("{0}{0}{1}", one, one.substr(0, 9)));
      EXPECT_EQ(client.read_reply().body, "true");
      client.send(one.substr(9));
      EXPECT_EQ(client.read_reply().body, "true");
      EXPECT_EQ(client.read_reply().body, "true");
    }
  }
};

TEST_F(Directed, ByPathParameter) {
  start_with({"route_by=path:key"});
  expect_owners_to_serve("");
  EXPECT_EQ(get("/version").body, "1");
}

TEST_F(Directed, ByHeaderWhenWorkersAccept) {
  start_with({"route_by=header:X-User", "accept=reuseport"});
  expect_owners_to_serve("x-user: k{}\r\n");
}

TEST_F(Directed, ByCookie) {
  start_with({"route_by=cookie:user"});
  expect_owners_to_serve("Cookie: superuser=1; user=k{}; x=y\r\n");
}

TEST_F(Directed, ByAFieldOfTheFirstMessage) {
  start({"modules=" + built("tests/edition4.so"),
         "listener.keyed={listen='0', route_by='field:key'}"});
  struct Key {
    std::string key;
  };
  Loop loop({.io = io()});
  for (int key = 0; key < 30; ++key) {
    net::CommandClient client(run(loop, net::connect(status().listeners.at(1).address)),
                              net::pipeline(net::LengthPrefix{}, net::CommandFrames{}));
    EXPECT_TRUE(run(loop, client.call<bool>(1, Key{std::to_string(key)})));
  }
}

TEST_F(Directed, ByAddress) {
  start_with({"route_by=address"});
  std::set<std::string> workers;
  for (int host = 1; host < 30; ++host) {
    Client first = connect_from(fmt::format("127.0.0.{}", host));
    Client second = connect_from(fmt::format("127.0.0.{}", host));
    EXPECT_EQ(*workers.insert(first.get("/worker").body).first, second.get("/worker").body);
  }
  EXPECT_EQ(workers.size(), 3U);
}

TEST_F(Directed, GivesTheSameAnswersOverTls) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("localhost");
  start({"route_by=path:key", "tls.cert=" + pair.cert.text, "tls.key=" + pair.key.text});
  for (int hits = 1; hits < 5; ++hits) {
    Process curl({"curl", "--silent", "--noproxy", "*", "--cacert", authority.certificate().text,
                  "-XPOST", fmt::format("https://{}/hits/a", address.to_string())});
    curl.wait();
    EXPECT_EQ(curl.output(), fmt::format(R"({{"hits":{}}})", hits));
  }
}

TEST_F(Directed, RefusesASourceThatDoesNotFit) {
  EXPECT_THAT(gyre("check", {"route_by=query:x"}).output, HasSubstr(R"("path:NAME")"));
  EXPECT_THAT(gyre("check", {"route_by=field:x"}).output, HasSubstr("does not fit"));
}

}  // namespace
}  // namespace gyre::testing
