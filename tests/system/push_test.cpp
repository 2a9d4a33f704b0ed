// WebSockets and Topics in real processes, through swaps, moves, crashes and a stop.

#include <fmt/core.h>

#include <csignal>
#include <deque>

#include "support/file_limit.hpp"
#include "support/node_test.hpp"
#include "support/socket_client.hpp"

namespace gyre::testing {
namespace {

class Push : public NodeTest {
 protected:
  /// Every socket hears what each of its room's first two says next, in one order.
  void expect_broadcasts(std::deque<SocketClient>& sockets, std::size_t rooms) {
    const auto say_in_each = [&](std::size_t speaker) {
      for (std::size_t room = 0; room < rooms; ++room) {
        for (int count = 0; count < 2; ++count) {
          sockets[room + (speaker * rooms)].say(std::to_string(++said));
        }
      }
    };
    const int first = said;
    say_in_each(0);

    say_in_each(1);
    std::vector<std::vector<int>> orders(rooms);
    for (std::size_t index = 0; index < sockets.size(); ++index) {
      std::vector<int> heard(4);
      std::ranges::generate(heard, [&] { return std::stoi(sockets[index].hear()) - first; });
      std::vector<int>& order = orders[index % rooms];
      order = order.empty() ? heard : order;
      ASSERT_EQ(heard, order);
      const auto own = static_cast<int>(2 * (index % rooms));
      const auto later = static_cast<int>(own + (2 * rooms));
      ASSERT_THAT(heard, ::testing::UnorderedElementsAre(own + 1, own + 2, later + 1, later + 2));
    }
  }

  std::deque<SocketClient> fill_rooms(std::size_t count, std::size_t rooms) {
    std::deque<SocketClient> sockets;
    while (sockets.size() < count) {
      sockets.emplace_back(connect(), fmt::format("/ws/room/{}", sockets.size() % rooms))
          .send_frame({0x89});
    }
    // A ping is answered after on_open.
    for (SocketClient& socket : sockets) {
      EXPECT_EQ(socket.read_frame(), Frame{0x8a});
    }
    return sockets;
  }

  SocketClient join(pid_t worker, const std::string& user, const std::string& room) {
    SocketClient socket(connect_to_worker(worker), "/chat?" + user);
    socket.say(fmt::format(R"({{"event":"join","id":1,"data":{{"room":"{}"}}}})", room));
    hear_of(socket, R"("id":1)");
    return socket;
  }
  static void hear_of(SocketClient& socket, std::string_view words) {
    for (std::string message; !message.contains(words);) {
      message = socket.hear();
      ASSERT_NE(message, "");
      ASSERT_TRUE(words.contains("gap") || !message.contains("gap")) << message;
    }
  }
  static std::string room_of_worker(unsigned index) {
    std::string room = "r";
    while (node::SlotTable::dealt_to(2).owner_of(slot_of(room)) != index) {
      room += "r";
    }
    return room;
  }

  int said = 0;
};

// GYRE_SOCKETS in the environment asks for more, and then for 20 swaps.
TEST_F(Push, EverySocketHearsEveryMessageThroughSwapsAndAScaleUp) {
  const char* wanted = std::getenv("GYRE_SOCKETS");
  raise_file_limit();
  start({"workers=4"});
  std::deque<SocketClient> sockets = fill_rooms(wanted != nullptr ? std::stoi(wanted) : 400, 50);
  for (int swap = 0; swap < (wanted != nullptr ? 20 : 3) && !HasFailure(); ++swap) {
    Process reloading(command("reload", {"modules=" + built(swap % 2 == 0 ? "bench/service-next.so"
                                                                          : "bench/service.so")}));
    while (!reloading.has_ended() && !HasFailure()) {
      expect_broadcasts(sockets, 50);
    }
    EXPECT_EQ(reloading.wait(), 0) << reloading.output();
  }
  Process scaling({built("bin/gyre"), "scale", "5", file});
  while (!scaling.has_ended() && !HasFailure()) {
    expect_broadcasts(sockets, 50);
  }
  expect_broadcasts(sockets, 50);
  wait_until([&] {
    return std::ranges::all_of(status().workers,
                               [](const auto& worker) { return worker.loaded_versions == 1; });
  });
}

TEST_F(Push, ScalingDownAndStoppingCloseSocketsWith1001) {
  start();
  SocketClient staying(connect_to_worker(worker_pid(0)), "/ws/room/" + room_of_worker(1));
  std::optional<SocketClient> leaving(std::in_place, connect_to_worker(worker_pid(1)),
                                      "/ws/room/" + room_of_worker(0));
  EXPECT_EQ(leaving->converse("a"), "a");
  Process scaling({built("bin/gyre"), "scale", "1", file});
  EXPECT_EQ(leaving->read_close_code(), 1001);
  EXPECT_EQ(scaling.wait(), 0);
  EXPECT_EQ(staying.converse("b"), "b");
  SocketClient resting(connect(), "/ws/echo");
  master->signal(SIGTERM);
  EXPECT_EQ(staying.read_close_code(), 1001);
  EXPECT_EQ(resting.read_close_code(), 1001);
}

TEST_F(Push, ACrashClearsPresenceAndIsAGapUnlessTheTopicIsDurable) {
  for (const bool is_durable : {false, true}) {
    start({"modules=" + built("tests/rooms.so"), "topic.rooms.presence=true",
           fmt::format("topic.rooms.durable={}", is_durable)});
    const pid_t doomed = worker_pid(1);
    std::deque<SocketClient> anns;
    std::deque<SocketClient> bobs;
    for (const unsigned owner : {0, 1}) {
      anns.push_back(join(worker_pid(0), "ann", room_of_worker(owner)));
      bobs.push_back(join(doomed, "bob", room_of_worker(owner)));
      hear_of(anns.back(), R"("joined":"bob")");
    }
    kill(doomed, SIGKILL);
    wait_for_replacement(1, doomed);
    if (!is_durable) {
      hear_of(anns[1], R"("gap":true)");
    }
    for (const unsigned owner : {0, 1}) {
      hear_of(anns[owner], R"("left":"bob")");
      anns[owner].say(fmt::format(R"({{"event":"say","data":{{"room":"{}","text":"still here"}}}})",
                                  room_of_worker(owner)));
      hear_of(anns[owner], "still here");
    }
    anns.clear();
    succeed("stop");
  }
}

}  // namespace
}  // namespace gyre::testing
