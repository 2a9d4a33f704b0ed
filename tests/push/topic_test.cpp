#include <fmt/core.h>
#include <unistd.h>

#include <deque>

#include "push/chat_module.hpp"
#include "support/log_capture.hpp"
#include "support/process.hpp"
#include "support/service_test.hpp"
#include "support/socket_client.hpp"
#include "support/started.hpp"

namespace gyre::testing {
namespace {

class Topics : public ServiceTest {
 protected:
  TopicKey<Line> room(std::string_view key, unsigned worker = 0) {
    return app(worker).handle<Topic<Line>>("rooms")[key];
  }
  std::string say(std::string_view key, const std::string& text, unsigned worker = 0) {
    return run(room(key, worker).publish({"me", text}));
  }
  std::string next_of(const Subscription<Line>& subscription) {
    const Published<Line> next = run(timeout(patience, subscription.next()));
    return next.message ? next.message->text : "(gap)";
  }
  SocketClient join(const std::string& user, std::string_view key, int receive_buffer = 0) {
    SocketClient client(connect(receive_buffer), "/chat?" + user);
    client.say(fmt::format(R"({{"event":"join","id":1,"data":{{"room":"{}"}}}})", key));
    while (!(joined = client.hear()).starts_with(R"({"id":1)")) {
    }
    return client;
  }

  TemporaryFolder folder;
  std::string durable =
      fmt::format("topic.rooms.durable = true\ndurable.url = 'sqlite:{}'", folder.path("db"));
  std::string joined;
};

Step<> say_many(TopicKey<Line> room, std::string name, int count) {
  for (int number = 0; number < count; ++number) {
    co_await room.publish({name, std::to_string(number)});
  }
}

TEST_F(Topics, GiveOneOrderToEveryWorkerAndEndWithTheirSubscribers) {
  start(chat_module, "", 3);
  const std::string key = key_on(1);
  EXPECT_EQ(say(key, "to nobody"), "0-0");
  std::vector<Subscription<Line>> subscriptions;
  for (const unsigned worker : {0, 1, 2, 2}) {
    subscriptions.push_back(run(room(key, worker).subscribe()));
  }
  run(all(say_many(room(key, 0), "a", 100), say_many(room(key, 1), "b", 100),
          say_many(room(key, 2), "c", 100)));
  std::map<std::string, int> counts;
  for (int count = 0; count < 300; ++count) {
    const Published<Line> first = run(subscriptions[0].next());
    ASSERT_EQ(first.message->text, std::to_string(counts[first.message->from]++));
    for (const auto& other : std::span(subscriptions).subspan(1)) {
      ASSERT_EQ(to_json(run(other.next())), to_json(first));
    }
  }
  subscriptions.clear();
  turn_until([&] { return session_count() == 0; });
  EXPECT_EQ(error_from([&] { say(key, std::string(2 << 20, 'x')); }).code(), Code::too_large);
  EXPECT_THAT(error_from([&] { app().handle<Topic<int>>("rooms"); }).message(),
              HasSubstr("is of Line in one place"));
}

TEST_F(Topics, ReplayFromACursorAndGoLiveWithNoGapOrRepeat) {
  for (const std::string& settings : {std::string("topic.rooms.history = '1h'"), durable}) {
    start(chat_module, settings, 2);
    const std::string key = key_on(1);
    const std::string cursor = say(key, "before");
    const auto saying = launch(loop, say_many(room(key), "a", 400));
    std::vector<Subscription<Line>> subscriptions;
    for (const int head_start : {1, 140, 300}) {
      turn_until([&] {
        return std::stoi(run(room(key).history(1)).at(0).cursor.substr(cursor.size() - 1)) >
               head_start;
      });
      subscriptions.push_back(run(room(key, head_start == 140 ? 1 : 0).subscribe(cursor)));
    }
    saying->result();
    say(key, "after");
    for (const auto& subscription : subscriptions) {
      for (int number = 0; number <= 400; ++number) {
        ASSERT_EQ(next_of(subscription), number < 400 ? std::to_string(number) : "after");
      }
    }
    EXPECT_EQ(next_of(run(room(key).subscribe("0"))), "before");
    const auto latest = run(room(key).history(2));
    EXPECT_EQ(run(room(key).history(3, latest.at(0).cursor)).at(0).message->text, "396");
  }
}

TEST_F(Topics, SayWhenTheyCannotResume) {
  start(chat_module, "topic.rooms.history_entries = 2");
  const std::string old = say("a", "1");
  const std::string recent = say("a", "2");
  say("a", "3");
  say("a", "4");
  EXPECT_EQ(next_of(run(room("a").subscribe(recent))), "3");
  const auto late = run(room("a").subscribe(old));
  for (const char* text : {"(gap)", "3", "4"}) {
    EXPECT_EQ(next_of(late), text);
  }
  for (const std::string& cursor : {std::string("2-1"), old + "99"}) {
    const auto subscription = run(room("a").subscribe(cursor));
    EXPECT_EQ(next_of(subscription), "(gap)");
    say("a", "live");
    EXPECT_EQ(next_of(subscription), "live");
  }
  EXPECT_EQ(error_of(room("a").subscribe("yesterday")).code(), Code::invalid_argument);
}

TEST_F(Topics, ThatAreDurableOutlastTheServiceWithTheirIdempotencyKeys) {
  start(chat_module, durable);
  const std::string first = say("a", "1");
  const std::string second = run(room("a").publish({"me", "2"}, {.once = "key"}));
  stop();
  start(chat_module, durable, 2);
  const auto subscription = run(room("a").subscribe(first));
  EXPECT_EQ(run(room("a").publish({"me", "2"}, {.once = "key"})), second);
  say("a", "3");
  EXPECT_EQ(next_of(subscription), "2");
  EXPECT_EQ(next_of(subscription), "3");
}

TEST_F(Topics, CountWhatFollowsACursor) {
  start(chat_module, durable + "\ntopic.rooms.history_entries = 1");
  EXPECT_EQ(number_of(run(room("a").latest())), 0);
  const std::string first = say("a", "1");
  say("a", "2");
  const std::string third = say("a", "3");
  EXPECT_EQ(run(room("a").latest()), third);
  EXPECT_EQ(number_of(third) - number_of(first), 2);
  EXPECT_EQ(number_of("0"), 0);
  EXPECT_THROW(number_of("soon"), Error);
}

struct Order {
  Topic<Line> rooms;
  int count = 0;

  void place(bool fails) {
    rooms["orders"].post({"shop", std::to_string(++count)});
    if (fails) {
      throw Error(Code::conflict, "sold out");
    }
  }
};

TEST_F(Topics, HearFromADurableSessionOnlyAfterItsCommit) {
  start([](App& app) { app.session<Order, &Order::place>({.durable = true}); },
        fmt::format("durable.url = 'sqlite:{}'", folder.path("db")));
  const auto subscription = run(room("orders").subscribe());
  const auto order = handle<Sessions<Order>>()["a"];
  EXPECT_EQ(error_of(order.call<&Order::place>(true)).code(), Code::conflict);
  const auto placing = launch(loop, order.call<&Order::place>(false));
  EXPECT_EQ(next_of(subscription), "1");
  Process reader({"sqlite3", folder.path("db"), "SELECT state FROM gyre_sessions"});
  reader.wait();
  EXPECT_EQ(reader.output(), "{\"count\":1}\n");
  say("orders", "end");
  EXPECT_EQ(next_of(subscription), "end");
}

TEST_F(Topics, MergeAUsersDevicesInTheirPresence) {
  start(chat_module, "topic.rooms.presence = true", 2);
  const std::string key = key_on(1);
  const auto change = [&](std::string_view what) {
    return fmt::format(R"({{"topic":"rooms","key":"{}",{}}})", key, what);
  };
  SocketClient ann = join("ann", key);
  std::optional phone = join("bob", key);
  std::optional laptop = join("bob", key);
  EXPECT_THAT(joined, HasSubstr(R"("members":["ann","bob"])"));
  EXPECT_EQ(ann.hear(), change(R"("joined":"bob")"));
  phone.reset();
  turn_until([&] { return connection_count() == 2; });
  EXPECT_THAT(run(room(key).members()), ElementsAre("ann", "bob"));
  laptop->say(fmt::format(R"({{"event":"leave","data":{{"room":"{}"}}}})", key));
  EXPECT_EQ(ann.hear(), change(R"("left":"bob")"));
  const std::string cursor = say(key, "hi");
  EXPECT_EQ(ann.hear(),
            change(fmt::format(R"("cursor":"{}","data":{{"from":"me","text":"hi"}})", cursor)));
}

TEST_F(Topics, DropASubscriberThatStopsReadingAndSlowNobody) {
  start(chat_module, "[websocket.'/chat']\nmax_backlog = '64KiB'");
  SocketClient slow = join("slow", "a", 4096);
  std::deque<SocketClient> others;
  while (others.size() < 49) {
    others.push_back(join("quick", "a"));
  }
  slow.send_frame({0x89});
  for (int number = 0; number < 300; ++number) {
    const std::string text = fmt::format("{:x<20000}", number);
    say("a", text);
    // All of them for a start, and then one, which is enough to fill the kernel's buffers.
    while (number >= 10 && others.size() > 1) {
      others.pop_back();
    }
    for (SocketClient& other : others) {
      ASSERT_TRUE(other.hear().contains(text));
    }
  }
  EXPECT_EQ(slow.read_frame(), Frame{0x8a});
  Frame frame;
  for (int number = 0; (frame = slow.read_frame()).first == 0x81; ++number) {
    ASSERT_TRUE(frame.payload.contains(fmt::format("{:x<20000}", number)));
  }
  EXPECT_EQ(frame, close_frame(1013, "too slow: the backlog is full"));
}

TEST_F(Topics, AreServerSentEventsThatResumeAndOutlastASwap) {
  start(chat_module, "topic.rooms.history = '1h'");
  const auto watch = [&](const std::string& headers) {
    Client client = connect();
    client.send(request("GET", "/watch/a", {}, headers));
    EXPECT_EQ(client.read_reply(true).header("content-type"), "text/event-stream");
    return client;
  };
  const std::string first = watch("").read_through("\n\n");
  const std::string cursor = say("a", "missed\n");
  Client client = watch("Last-Event-ID: " + first.substr(4, first.size() - 6) + "\r\n");
  EXPECT_EQ(client.read_through("\n\n"), first);
  EXPECT_EQ(client.read_through("\n\n"),
            "id: " + cursor + "\ndata: {\"from\":\"me\",\"text\":\"missed\\n\"}\n\n");
  swap_to(chat_module);
  say("a", "live");
  EXPECT_THAT(client.read_through("\n\n"), HasSubstr("live"));
  EXPECT_THAT(watch("Last-Event-ID: 2-1\r\n").read_through("}\n\n"), HasSubstr("event: gap\n"));
  EXPECT_EQ(connect().ask("GET", "/watch/a", {}, "Last-Event-ID: x\r\n").status, 400);
}

TEST_F(Topics, AnEventStreamKeepsTextFromForgingFields) {
  start([](App& app) {
    app.cmd("GET /", [](http::EventStream events) -> Step<> {
      co_await events.send({.data = "a\r\nid: b\r", .name = "note", .id = *events.last_event_id()});
    });
  });
  EXPECT_EQ(connect().ask("GET", "/", {}, "Last-Event-ID: 7\r\n").body,
            "id: 7\nevent: note\ndata: a\ndata: id: b\ndata: \n\n");
}

// The same script runs in Node.js and in a browser, which also watches the room.
constexpr std::string_view script = R"(
  async function test(base, Socket, watch) {
    const heard = [];
    const watching = await watch(heard);
    const socket = new Socket(base.replace("http", "ws") + "/chat?ann");
    await new Promise((resolve) => (socket.onopen = resolve));
    const text = "long enough to be compressed ".repeat(20);
    let count = 0;
    const done = new Promise((resolve) => (socket.onmessage = ({data}) => {
      const message = JSON.parse(data);
      count += message.data?.text === text ? 1 : 0;
      if (message.id === 3) socket.close(4000);
      socket.onclose = ({code, wasClean}) => resolve(`${count} messages, closed ${code} ${wasClean}`);
    }));
    socket.send(JSON.stringify({event: "join", id: 1, data: {room: "a"}}));
    for (const id of [2, 3]) socket.send(JSON.stringify({event: "say", id, data: {room: "a", text}}));
    const form = new FormData();
    form.append("file", new Blob(["x".repeat(300000)]), "x.txt");
    const size = await (await fetch(base + "/upload", {method: "POST", body: form})).text();
    const summary = `${socket.extensions.split(";")[0]}, ${await done}, ${size} bytes, ${await watching.end}`;
    await fetch(base + "/report", {method: "POST", body: summary});
  }
)";

std::string report;

void page_module(App& app) {
  chat_module(app);
  app.cmd("POST /report", [](http::Body body) { report = body.bytes; });
  app.cmd("POST /upload", [](http::Multipart form) -> Step<std::size_t> {
    std::size_t size = 0;
    while (co_await form.next()) {
      for (std::string_view piece; !(piece = co_await form.read()).empty();) {
        size += piece.size();
      }
    }
    co_return size;
  });
  app.cmd("GET /", [] {
    return http::Response{.content_type = "text/html",
                          .body = "<script>" + std::string(script) + R"(
      test(location.origin, WebSocket, async (heard) => {
        const events = new EventSource("/watch/a");
        await new Promise((resolve) => (events.onopen = resolve));
        return {end: new Promise((resolve) => (events.onmessage = ({data}) => heard.push(data) == 2 && resolve("watched")))};
      })</script>)"};
  });
}

class RealClients : public Topics {
 protected:
  RealClients() {
    report.clear();
    start(page_module);
  }

  void expect_report(std::vector<std::string> command, const std::string& ending) {
    const Process client(std::move(command));
    const TimePoint end = Clock::now() + 90s;
    while (report.empty() && Clock::now() < end) {
      turn();
    }
    EXPECT_EQ(report, "permessage-deflate, 2 messages, closed 4000 true, 300000 bytes, " + ending)
        << client.output();
  }

  std::string base() const { return "http://" + address().to_string(); }
};

TEST_F(RealClients, NodesFetchAndWsWork) {
  expect_report({"env", "NODE_PATH=/usr/share/nodejs", "node", "-e",
                 fmt::format(R"({} test("{}", require("ws"), () => ({{end: "unwatched"}})))",
                             script, base())},
                "unwatched");
}

TEST_F(RealClients, ChromiumWorks) {
  std::vector<std::string> command{"chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--disable-crash-reporter",
                                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                   "--user-data-dir=" + folder.path("profile"),
                                   base()};
  if (geteuid() == 0) {
    command.emplace_back("--no-sandbox");
  }
  expect_report(command, "watched");
}

TEST_F(RealClients, CurlUploadsAndWatches) {
  Process uploading({"curl", "-s", "-F", "file=@" + folder.write("x", std::string(2000, 'x')),
                     base() + "/upload"});
  turn_until([&] { return uploading.has_ended(); });
  EXPECT_EQ(uploading.output(), "2000");
  const Process watching({"curl", "-sN", base() + "/watch/a"});
  turn_until([&] { return watching.output().contains("id: "); });
  say("a", "hello");
  turn_until([&] { return watching.output().contains("hello"); });
}

}  // namespace
}  // namespace gyre::testing
