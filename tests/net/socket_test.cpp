#include <sys/socket.h>

#include <set>
#include <thread>

#include "net/net_test.hpp"
#include "net/sockets.hpp"
#include "support/log_capture.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

using Sockets = NetTest;

bool has_ipv6() {
  try {
    net::open_listener(net::Address::parse("[::1]:0"));
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST_F(Sockets, CarryLargeStreamsOverIpv4Ipv6AndUnix) {
  const TemporaryFolder folder;
  const std::string bytes(std::size_t{5} << 20, 'b');
  for (const std::string& address : {std::string("0"), std::string(has_ipv6() ? "[::1]:0" : "0"),
                                     "unix:" + folder.path("echo.sock")}) {
    net::Socket socket = run(net::connect(serve(echo, {}, address)));
    const auto send = [&]() -> Step<> {
      co_await socket.write(bytes);
      socket.end_output();
    };
    EXPECT_TRUE(std::get<1>(run(all(send(), socket.read_to_end()))) == bytes) << address;
  }
}

TEST_F(Sockets, ReadAsMuchAsIsAskedAndSayWhenThereIsLess) {
  auto [client, server] = connect_pair();
  run(client.write("abcdefgh"));
  client.end_output();
  EXPECT_FALSE(client.is_reusable());
  EXPECT_EQ(server.peer_address(), client.local_address());
  EXPECT_EQ(run(server.read_exactly(3)), "abc");
  EXPECT_EQ(run(server.read(2)), "de");
  EXPECT_THAT(error_of(server.read_exactly(4)).message(), HasSubstr("3 of 4 bytes"));
  EXPECT_EQ(error_of(server.read_to_end(2)).code(), Code::too_large);
  EXPECT_EQ(run(server.read()), "fgh");
  EXPECT_EQ(run(server.read()), "");
  EXPECT_THAT(error_from([&] { run(client.write("late")); }).message(), HasSubstr("ended"));
}

TEST_F(Sockets, LoseNothingToACancelledRead) {
  auto [client, server] = connect_pair();
  run(client.write("ab"));
  EXPECT_EQ(error_of(timeout(20ms, server.read_exactly(4))).code(), Code::deadline_exceeded);
  run(client.write("cd"));
  EXPECT_EQ(run(server.read_exactly(4)), "abcd");
}

TEST_F(Sockets, SendWhatWasWrittenWhenTheyAreDroppedOrClosed) {
  const std::string bytes(200'000, 'b');
  auto [client, server] = connect_pair();
  run(server.write(bytes));
  {
    const net::Socket dropped = std::move(server);
  }
  EXPECT_TRUE(run(client.read_to_end()) == bytes);

  auto [reader, writer] = connect_pair();
  run(writer.write(bytes));
  EXPECT_TRUE(std::get<1>(run(all(writer.close(), reader.read_to_end()))) == bytes);
  EXPECT_FALSE(writer.is_open());
}

TEST_F(Sockets, GiveWhatArrivedBeforeAResetAndThenTheFailure) {
  auto [client, server] = connect_pair();
  run(client.write("last words"));
  turn_until([&] { return !server.is_reusable(); });
  client.reset();
  turn_until([&] { return !server.is_open(); });
  EXPECT_EQ(run(server.read()), "last words");
  EXPECT_THAT(error_of(server.read()).message(), HasSubstr("reset"));
}

TEST_F(Sockets, MakeAWriterWaitForASlowReader) {
  auto [client, server] = connect_pair();
  int written = 0;
  const auto flood = [&]() -> Step<> {
    for (; written < 2000; ++written) {
      co_await client.write(std::string(65536, 'f'));
    }
  };
  EXPECT_EQ(error_of(timeout(300ms, flood())).code(), Code::deadline_exceeded);
  EXPECT_LT(written, 500);
}

TEST_F(Sockets, ThatAreIdleTooLongAreClosedByTheirServer) {
  EXPECT_EQ(raw_client(serve(echo, {.idle_timeout = 30ms})).read_to_end(), "");
}

TEST_F(Sockets, ThatCannotConnectSayWhy) {
  const std::string closed = net::Listener("0").address().to_string();
  const Error refused = error_of(net::connect(closed));
  EXPECT_EQ(refused.code(), Code::unavailable);
  EXPECT_EQ(refused.message(), "cannot connect to " + closed + ": Connection refused");
  EXPECT_THAT(error_of(net::connect("localhost")).message(), HasSubstr("host:port"));

  // A listener whose backlog is full drops further attempts without a word.
  const Descriptor deaf = net::open_listener(net::Address::parse("0"));
  listen(deaf.number(), 0);
  const std::string target = net::Address::local_of(deaf.number()).to_string();
  const net::Socket filler = run(net::connect(target));
  EXPECT_THAT(error_of(net::connect(target, {.timeout = 50ms})).message(), HasSubstr("no answer"));
  EXPECT_EQ(error_of(timeout(20ms, net::connect(target))).code(), Code::deadline_exceeded);
}

TEST_F(Sockets, OnAUnixPathReplaceADeadListenerButNotALiveOneOrAFile) {
  const TemporaryFolder folder;
  const std::string address = "unix:" + folder.path("s");
  {
    const net::Listener dead(address);
  }
  const net::Listener live(address);
  EXPECT_THAT(error_from([&] { const net::Listener second(address); }).message(),
              HasSubstr("in use"));
  error_from([&] { const net::Listener over("unix:" + folder.write("file", "kept")); });
  EXPECT_EQ(read_file(folder.path("file")), "kept");
}

TEST_F(Sockets, WhoseHandlerThrowsEndAloneAndAreLogged) {
  LogCapture log;
  const std::string target = serve([](net::Socket socket) -> Step<> {
    if (co_await socket.read() == "boom") {
      throw std::runtime_error("the handler broke");
    }
    co_await socket.write("fine");
  });
  Client bystander = raw_client(target);
  Client culprit = raw_client(target);
  culprit.send("boom");
  EXPECT_EQ(culprit.read_to_end(), "");
  EXPECT_TRUE(culprit.was_reset());
  bystander.send("hello");
  EXPECT_EQ(bystander.read_to_end(), "fine");
  EXPECT_THAT(log.text(), HasSubstr("the handler broke"));
}

TEST_F(Sockets, AreSharedAmongThreadsThatEndWithTheirServer) {
  net::Listener listener("0");
  auto server = launch(loop, net::serve_on_threads(listener, 3, [](net::Socket socket) -> Step<> {
                         co_await socket.write(std::to_string(gettid()) + "\n");
                         co_await echo(std::move(socket));
                       }));
  std::deque<Client> clients;
  std::multiset<std::string> threads;
  while (clients.size() < 9) {
    threads.insert(
        clients.emplace_back(raw_client(listener.address().to_string())).read_through("\n"));
  }
  for (const std::string& thread : threads) {
    EXPECT_EQ(threads.count(thread), 3U);
    EXPECT_NE(std::stoi(thread), gettid());
  }
  server->cancel();
  EXPECT_EQ(server->failure(), Code::cancelled);
  for (Client& client : clients) {
    EXPECT_EQ(client.read_to_end(), "");
  }
}

TEST_F(Sockets, ForDatagramsKeepTheirBoundariesAndKnowTheirSenders) {
  const TemporaryFolder folder;
  for (const std::string& at :
       {std::string("0"), std::string(has_ipv6() ? "[::1]:0" : "0"), std::string("unix:")}) {
    const auto bind = [&](const char* name) {
      return net::Udp(at == "unix:" ? at + folder.path(name) : at);
    };
    net::Udp server = bind("server");
    net::Udp client = bind("client");
    const auto serving =
        launch(loop, server.handle([](net::Udp& udp, const net::Datagram& datagram) {
          udp.post(datagram.from, "re:" + datagram.bytes);
        }));
    EXPECT_EQ(error_of(timeout(5ms, client.receive())).code(), Code::deadline_exceeded);
    for (const std::string& bytes : {std::string("a"), std::string(), std::string(60'000, 'l')}) {
      run(client.send(server.address(), bytes));
      const net::Datagram reply = run(client.receive());
      EXPECT_TRUE(reply.bytes == "re:" + bytes);
      EXPECT_EQ(reply.from, server.address());
    }
    EXPECT_EQ(error_of(client.send(server.address(), std::string().append(20'000'000, 'x'))).code(),
              Code::too_large);
    EXPECT_THAT(error_from([&] { const net::Udp second(server.address().to_string()); }).message(),
                HasSubstr("in use"));
  }
}

}  // namespace
}  // namespace gyre::testing
