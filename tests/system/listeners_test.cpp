#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <set>

#include <gyre/net.hpp>

#include "support/authority.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Listeners : public NodeTest {
 protected:
  /// Fills the node, and checks that one more client is served when one leaves, and no sooner.
  void expect_cap_of(std::size_t cap) const {
    std::deque<Client> clients;
    while (clients.size() < cap + 20) {
      clients.emplace_back(connect()).send(request("GET", "/plaintext"));
    }
    std::deque<Client> served;
    const auto collect = [&] {
      std::erase_if(clients, [&](Client& client) {
        const bool is_served = !client.try_read().empty();
        if (is_served) {
          served.push_back(std::move(client));
        }
        return is_served;
      });
      return served.size();
    };
    wait_until([&] { return collect() >= cap; });
    EXPECT_EQ(served.front().get("/sleep?ms=100").body, "ok");
    EXPECT_EQ(collect(), cap);
    served.pop_back();
    wait_until([&] { return collect() == cap; });
    wait_for_log("max_connections");
  }
};

TEST_F(Listeners, EachHaveTheirOwnProtocolOnEveryWorker) {
  for (const std::string accept : {"master", "reuseport"}) {
    start({"modules=" + built("tests/protocols.so"), "accept=" + accept,
           "listener.local={listen='unix:" + folder.path("http.sock") + "', protocol='http'}",
           "listener.raw.listen=0", "listener.udp={listen='0', udp=true}"});
    const auto listeners = status().listeners;
    const auto at = [&](std::size_t index) {
      return net::Address::parse(listeners.at(index).address);
    };
    EXPECT_EQ(get("/").body, "http");
    Process curl(
        {"curl", "--silent", "--noproxy", "*", "--unix-socket", at(1).host(), "http://localhost/"});
    curl.wait();
    EXPECT_EQ(curl.output(), "http");

    Loop loop({.io = io()});
    std::deque<Client> held;
    std::set<std::string> answers;
    wait_until([&] {
      answers.insert("tcp " + held.emplace_back(at(2)).read(1));
      net::Udp udp("0");
      udp.post(at(3), "");
      answers.insert("udp " + run(loop, timeout(patience, udp.receive())).bytes);
      return answers.size() == 4;
    });
    EXPECT_THAT(answers, ElementsAre("tcp 0", "tcp 1", "udp 0", "udp 1"));
    held.clear();
    gyre("stop");
  }
}

TEST_F(Listeners, ResumeTlsOnAnyWorkerAndReloadOnlyGoodCertificates) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("first");
  start({"tls.cert=" + pair.cert.text, "tls.key=" + pair.key.text});
  Process curl({"curl", "--silent", "--noproxy", "*", "--cacert", authority.certificate().text,
                "https://" + address.to_string() + "/plaintext"});
  curl.wait();
  EXPECT_EQ(curl.output(), "Hello, World!");

  Loop loop({.io = io()});
  std::deque<net::Socket> held;
  std::set<std::string> workers;
  const auto visit = [&](const net::TlsClient& client) {
    net::Socket& socket =
        held.emplace_back(run(loop, net::connect(address.to_string(), {.tls = client})));
    run(loop, socket.write(request("GET", "/worker")));
    const std::string reply = run(loop, socket.read());
    workers.insert(reply.substr(reply.find("\r\n\r\n")));
    return *socket.tls();
  };
  const net::TlsClient returning({.ca = authority.certificate()});
  EXPECT_FALSE(visit(returning).is_resumed);
  while (workers.size() < 2) {
    ASSERT_TRUE(visit(returning).is_resumed);
  }

  const auto subject = [&] {
    return visit(net::TlsClient({.ca = authority.certificate()})).peer_subject;
  };
  const net::KeyPair next = authority.issue("next");
  std::filesystem::rename(next.cert.text, pair.cert.text);
  wait_for_log("keeping the old certificate");
  const pid_t victim = worker_pid(0);
  kill(victim, SIGKILL);
  wait_for_replacement(0, victim);
  for (int count = 0; count < 4; ++count) {
    EXPECT_EQ(subject(), "CN=first");
  }
  std::filesystem::rename(next.key.text, pair.key.text);
  wait_for_log("certificate reloaded");
  wait_until([&] { return subject() == "CN=next"; });
  for (int count = 0; count < 4; ++count) {
    EXPECT_EQ(subject(), "CN=next");
  }
}

TEST_F(Listeners, WithABadCertificateAreOneLine) {
  const Finished run = gyre("run", {"tls.cert=" + file, "tls.key=" + file});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, ::testing::MatchesRegex("gyre: [^\n]*is not a PEM file[^\n]*\n"));
}

TEST_F(Listeners, MakeClientsWaitAtTheNodesCap) {
  start({"max_connections=7"});
  expect_cap_of(7);
}

TEST_F(Listeners, MakeClientsWaitBeforeDescriptorsRunOut) {
  start({}, [] {
    const rlimit low{.rlim_cur = 100, .rlim_max = 100};
    setrlimit(RLIMIT_NOFILE, &low);
  });
  expect_cap_of(100);
  EXPECT_THAT(master->output(), Not(HasSubstr("worker ended")));
}

TEST_F(Listeners, CloseTheConnectionsOfOneAddressBeyondItsCapAcrossWorkers) {
  start({"max_connections_per_address=3"});
  std::deque<Client> held;
  const auto is_served = [&](const std::string& host) {
    return held.emplace_back(connect_from(host)).get("/plaintext").status == 200;
  };
  for (int count = 0; count < 3; ++count) {
    EXPECT_TRUE(is_served("127.0.0.2"));
  }
  EXPECT_FALSE(is_served("127.0.0.2"));
  EXPECT_TRUE(is_served("127.0.0.3"));
  held.pop_front();
  wait_until([&] { return is_served("127.0.0.2"); });
  EXPECT_FALSE(is_served("127.0.0.2"));

  const std::array workers{worker_pid(0), worker_pid(1)};
  for (unsigned index = 0; index < workers.size(); ++index) {
    kill(workers[index], SIGKILL);
    wait_for_replacement(index, workers[index]);
  }
  for (int count = 0; count < 3; ++count) {
    EXPECT_TRUE(is_served("127.0.0.2"));
  }
}

}  // namespace
}  // namespace gyre::testing
