#include "net/net_test.hpp"
#include "support/process.hpp"

namespace gyre::testing {
namespace {

class Names : public NetTest {
 protected:
  /// A real name server on loopback, which asks nobody else.
  void start_server() {
    const net::Address address = net::Listener("0").address();
    server.emplace(std::vector<std::string>{
        "/usr/sbin/dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts",
        "--bind-interfaces", "--listen-address=127.0.0.1",
        "--port=" + std::to_string(address.port()), "--log-queries", "--log-facility=-",
        "--local=/#/", "--host-record=long.test,127.0.0.5,::1,600",
        "--host-record=short.test,127.0.0.6,1", "--host-record=pair.test,127.0.0.2,600",
        "--host-record=pair.test,127.0.0.3,600"});
    wait_until([&] { return server->output().contains("started"); });
    net::set_name_servers(loop, {address});
  }

  int queries_for(const std::string& name) {
    // Its log is in order, so this marks the point up to which it has been written.
    const std::string marker = "marker" + std::to_string(++markers_) + ".test";
    error_of(net::resolve(marker));
    wait_until([&] { return server->output().contains(marker); });
    const std::string log = server->output();
    int count = 0;
    for (std::size_t at = 0; (at = log.find("query[A] " + name + " ", at)) != std::string::npos;
         ++at) {
      ++count;
    }
    return count;
  }

  std::optional<Process> server;

 private:
  int markers_ = 0;
};

TEST_F(Names, GiveBothKindsOfAddressFromOneQueryWhileTheirTtlLasts) {
  start_server();
  const auto [first, second] =
      run(all(net::resolve("long.test", 80), net::resolve("long.test", 81)));
  EXPECT_THAT(first, ::testing::UnorderedElementsAre(net::Address::parse("127.0.0.5:80"),
                                                     net::Address::parse("[::1]:80")));
  EXPECT_EQ(second.at(0).port(), 81);
  run(net::resolve("long.test"));
  EXPECT_EQ(queries_for("long.test"), 1);
}

TEST_F(Names, AreLookedUpAgainAfterTheirTtl) {
  start_server();
  run(net::resolve("short.test"));
  run(sleep(1100ms));
  run(net::resolve("short.test"));
  EXPECT_EQ(queries_for("short.test"), 2);
}

TEST_F(Names, ThatDoNotExistSaySo) {
  start_server();
  const Error error = error_of(net::connect("absent.test:80"));
  EXPECT_EQ(error.code(), Code::unavailable);
  EXPECT_THAT(error.message(), HasSubstr("cannot look up absent.test: Domain name not found"));
  EXPECT_THAT(error_of(net::resolve("a b")).message(), HasSubstr("printable"));
}

TEST_F(Names, HaveEachOfTheirAddressesTried) {
  start_server();
  for (const std::string host : {"127.0.0.2", "127.0.0.3"}) {
    const auto port = std::to_string(net::Address::parse(serve(echo, {}, host + ":0")).port());
    EXPECT_EQ(run(net::connect("pair.test:" + port)).peer_address().host(), host);
  }
  const auto closed = std::to_string(net::Listener("0").address().port());
  EXPECT_THAT(error_of(net::connect("pair.test:" + closed)).message(),
              ::testing::ContainsRegex("127.0.0.[23].*refused; 127.0.0.[23].*refused"));
}

TEST_F(Names, ThatAServerNeverAnswersDoNotHoldUpTheLoopOrACancelledCaller) {
  net::Udp silent("0");
  net::set_name_servers(loop, {silent.address()});
  EXPECT_EQ(error_of(timeout(30ms, net::resolve("slow.test"))).code(), Code::deadline_exceeded);
  EXPECT_THAT(run(silent.receive()).bytes, HasSubstr("slow"));
  EXPECT_EQ(run(net::resolve("127.0.0.9", 1)).at(0).to_string(), "127.0.0.9:1");
  EXPECT_FALSE(run(net::resolve("localhost")).empty());
}

}  // namespace
}  // namespace gyre::testing
