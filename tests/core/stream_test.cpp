#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <deque>
#include <random>

#include <gyre/core/acceptor.hpp>
#include <gyre/core/stream.hpp>

#include "net/sockets.hpp"
#include "support/client.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

struct Recorder final : Stream {
  Recorder(Loop& loop, Descriptor socket) : Stream(loop, std::move(socket)) {}

  std::size_t on_input(std::span<char> bytes) override {
    const std::size_t used = bytes.size() - (bytes.size() % unit);
    received.append(bytes.data(), used);
    largest_input = std::max(largest_input, bytes.size());
    if (is_slow) {
      pause_input();
    }
    return used;
  }
  void on_input_ended() override { has_input_ended = true; }
  void on_drained() override { ++drains; }
  void on_closed(int error) override { closed_with = error; }

  std::size_t unit = 1;
  bool is_slow = false;
  std::string received;
  std::size_t largest_input = 0;
  bool has_input_ended = false;
  int drains = 0;
  std::optional<int> closed_with;
};

std::string random_bytes(std::size_t size, unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>(random());
  }
  return bytes;
}

class Streams : public LoopTest {
 protected:
  Streams() : LoopTest(4) {}

  Client connect() {
    return Client(address, [this] { turn(); });
  }

  std::unique_ptr<Recorder> accept() {
    return std::make_unique<Recorder>(
        loop, Descriptor(accept4(listener.number(), nullptr, nullptr, SOCK_NONBLOCK)));
  }

  Descriptor listener = net::open_listener(net::Address::parse("0"));
  net::Address address = net::Address::local_of(listener.number());
};

TEST_F(Streams, ShowUnusedInputAgainWithWhatFollows) {
  Client client = connect();
  const auto stream = accept();
  stream->unit = 4;
  client.send("abcdef");
  turn_until([&] { return stream->received == "abcd"; });
  client.send("gh");
  client.end_output();
  turn_until([&] { return stream->has_input_ended; });
  EXPECT_EQ(stream->received, "abcdefgh");
}

TEST_F(Streams, SendATurnsOutputInOneSegment) {
  Client client = connect();
  const auto stream = accept();
  const auto segments_in = [&] {
    // glibc's tcp_info ends before tcpi_data_segs_in, which linux/tcp.h puts at byte 152.
    std::array<std::uint32_t, 40> info{};
    socklen_t size = sizeof info;
    getsockopt(client.descriptor(), IPPROTO_TCP, TCP_INFO, info.data(), &size);
    return info[152 / sizeof(std::uint32_t)];
  };
  for (int count = 0; count < 100; ++count) {
    stream->output().append("0123456789");
  }
  EXPECT_EQ(client.read(1000).size(), 1000U);
  EXPECT_EQ(segments_in(), 1U);
}

TEST_F(Streams, MakeThePeerWaitWhileInputIsPaused) {
  Client client = connect();
  const auto stream = accept();
  stream->pause_input();
  const std::string bytes = random_bytes(std::size_t{24} << 20, 0);
  std::size_t sent = 0;
  for (int refusals = 0; refusals < 50 && sent < bytes.size(); turn()) {
    const std::size_t taken = client.try_send(std::string_view(bytes).substr(sent));
    refusals = taken == 0 ? refusals + 1 : 0;
    sent += taken;
  }
  ASSERT_LT(sent, bytes.size());
  EXPECT_EQ(stream->received, "");

  stream->resume_input();
  client.send(std::string_view(bytes).substr(sent));
  turn_until([&] { return stream->received.size() == bytes.size(); });
  EXPECT_TRUE(stream->received == bytes);
  EXPECT_LT(stream->largest_input, std::size_t{256} * 1024);
}

TEST_F(Streams, AreCongestedUntilThePeerReadsAndCloseOnlyAfterTheLastByte) {
  Client client = connect();
  const auto stream = accept();
  const std::string bytes = random_bytes(std::size_t{16} << 20, 0);
  stream->output().append(bytes);
  turn();
  turn();
  EXPECT_TRUE(stream->is_congested());
  EXPECT_TRUE(client.read(bytes.size()) == bytes);
  turn_until([&] { return stream->drains == 1; });

  stream->output().append(bytes);
  stream->close();
  EXPECT_TRUE(client.read_to_end() == bytes);
  EXPECT_FALSE(client.was_reset());
  EXPECT_EQ(stream->closed_with, 0);
}

TEST_F(Streams, GoOnReceivingAfterEndingTheirOutput) {
  Client client = connect();
  const auto stream = accept();
  stream->output().append("bye");
  stream->end_output();
  EXPECT_EQ(client.read_to_end(), "bye");
  client.send("still here");
  turn_until([&] { return stream->received == "still here"; });
}

TEST_F(Streams, ReportAResetAndCanCauseOne) {
  Client leaving = connect();
  const auto left = accept();
  leaving.reset();
  turn_until([&] { return left->closed_with.has_value(); });
  EXPECT_EQ(left->closed_with, ECONNRESET);

  Client dropped = connect();
  const auto dropping = accept();
  dropping->abort(ETIMEDOUT);
  dropped.read_to_end();
  EXPECT_TRUE(dropped.was_reset());
  EXPECT_EQ(dropping->closed_with, ETIMEDOUT);
}

TEST_F(Streams, LoseNothingWhenAHundredSlowReadersShareFourBuffers) {
  std::deque<Client> clients;
  std::vector<std::unique_ptr<Recorder>> streams;
  std::vector<std::string> contents;
  for (unsigned index = 0; index < 100; ++index) {
    clients.push_back(connect());
    streams.push_back(accept());
    streams.back()->is_slow = true;
    contents.push_back(random_bytes(150'000, index));
  }
  std::vector<std::string_view> unsent(contents.begin(), contents.end());
  std::mt19937 random(1);
  turn_until([&] {
    bool is_done = true;
    for (std::size_t index = 0; index < clients.size(); ++index) {
      unsent[index].remove_prefix(clients[index].try_send(unsent[index]));
      if (random() % 8 == 0) {
        streams[index]->resume_input();
      }
      is_done = is_done && streams[index]->received.size() == contents[index].size();
    }
    return is_done;
  });
  for (std::size_t index = 0; index < clients.size(); ++index) {
    EXPECT_TRUE(streams[index]->received == contents[index]);
    EXPECT_FALSE(streams[index]->closed_with);
  }

  int turns = 0;
  for (const TimePoint end = Clock::now() + 50ms; Clock::now() < end; ++turns) {
    loop.turn(end);
  }
  EXPECT_LT(turns, 50) << "the loop spins";
}

TEST_F(Streams, NeverSeeTheBytesOfAnEarlierHolderOfTheirDescriptor) {
  std::mt19937 random(1);
  Client survivor = connect();
  const auto surviving = accept();
  std::string expected;
  for (int round = 0; round < 300; ++round) {
    const std::string own = "<" + std::to_string(round) + ">";
    Client client = connect();
    auto stream = accept();
    client.send(own);
    survivor.send(own);
    expected += own;
    for (auto turns = random() % 3; turns > 0; --turns) {
      loop.turn(loop.now());
      stream->output().append(own);
    }
    client.send(own);
    ASSERT_TRUE((own + own).starts_with(stream->received)) << stream->received;
    stream.reset();
    if (round % 10 == 0) {
      ASSERT_TRUE((own + own).starts_with(client.read_to_end()));
    }
  }
  turn_until([&] { return surviving->received.size() >= expected.size(); });
  EXPECT_EQ(surviving->received, expected);
}

TEST_F(Streams, AreServedOrClosedWhenTheirListenerStopsAsTheyConnect) {
  for (int turns = 0; turns < 12; ++turns) {
    Descriptor socket = net::open_listener(net::Address::parse("0"));
    address = net::Address::local_of(socket.number());
    std::optional<Acceptor> acceptor;
    acceptor.emplace(loop, std::move(socket), Acceptor::Handlers{[](Descriptor) {}});
    acceptor->resume();
    std::deque<Client> clients;
    for (int count = 0; count < 20; ++count) {
      clients.push_back(connect());
      if (count < turns) {
        loop.turn(loop.now());
      }
    }
    acceptor.reset();
    for (Client& client : clients) {
      EXPECT_EQ(client.read_to_end(), "");
    }
  }
}

TEST_F(Streams, ThatHaveConnectedAreDeliveredBeforeAnAcceptorFinishes) {
  std::vector<Descriptor> accepted;
  Acceptor acceptor(loop, std::move(listener),
                    {[&](Descriptor socket) { accepted.push_back(std::move(socket)); }});
  acceptor.resume();
  turn();
  std::deque<Client> clients;
  while (clients.size() < 100) {
    clients.push_back(connect());
  }
  bool has_finished = false;
  acceptor.finish([&] { has_finished = true; });
  turn_until([&] { return has_finished; });
  EXPECT_EQ(accepted.size(), clients.size());
  turn();
  EXPECT_THAT(error_from([&] { connect(); }).message(), HasSubstr("refused"));
}

TEST_F(Streams, WaitInTheBacklogWhileDescriptorsAreUsedUp) {
  int accepted = 0;
  std::vector<int> failures;
  Acceptor acceptor(
      loop, std::move(listener),
      {[&](Descriptor) { ++accepted; }, [&](int error) { failures.push_back(error); }});
  const Client client = connect();
  acceptor.resume();
  turn_until([&] { return accepted == 1; });
  acceptor.pause();
  turn();
  const Client waiting = connect();

  rlimit original{};
  getrlimit(RLIMIT_NOFILE, &original);
  const rlimit none{.rlim_cur = 0, .rlim_max = original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  acceptor.resume();
  int turns = 0;
  for (const TimePoint end = Clock::now() + 100ms; Clock::now() < end; ++turns) {
    loop.turn(end);
  }
  setrlimit(RLIMIT_NOFILE, &original);

  EXPECT_LT(turns, 50) << "the loop spins";
  EXPECT_THAT(failures, ElementsAre(EMFILE));
  turn_until([&] { return accepted == 2; });
}

}  // namespace
}  // namespace gyre::testing
