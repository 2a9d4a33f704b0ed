#include <fmt/core.h>

#include <random>

#include <gyre/http/client_options.hpp>
#include <gyre/http/websocket_client.hpp>

#include "core/simulation.hpp"
#include "http/deflate.hpp"
#include "http/frames.hpp"
#include "node/worker.hpp"
#include "push/chat_module.hpp"
#include "support/log_capture.hpp"
#include "support/process.hpp"
#include "support/service_test.hpp"
#include "support/socket_client.hpp"

namespace gyre::testing {
namespace {

using http::RawMessage;

std::vector<std::string> closings;

struct Tab {
  std::string id;
  int messages = 0;
};

struct Number {
  int n;
};

template <int Edition>
void socket_module(App& app) {
  app.websocket("/echo", [] {},
                {.subprotocols = {"b", "a"}, .compression = true, .max_message = {100'000}})
      .on_message([](Socket<> me, RawMessage message) {
        if (message.data == "bye") {
          me.send("last");
          me.close(4001, "as you wish");
        }
        if (message.data == "fail") {
          throw Error(Code::internal, "a secret");
        }
        return message;
      })
      .on_close([](const http::Closing& end) {
        closings.push_back(fmt::format("{} {}", end.code, end.reason));
      });
  app.websocket("/tab/{id}", [](Tab tab) -> Step<Tab> { co_return tab; })
      .on_open([](Socket<Tab> me) { me.emit("hello", me->id); })
      .on("count", [](Socket<Tab> me) { return fmt::format("{} by {}", ++me->messages, Edition); })
      .on("slow",
          [](Number number) -> Step<int> {
            co_await sleep(Duration(number.n));
            co_return Edition;
          })
      .on_close([](Socket<Tab> me) -> Step<> {
        co_await yield();
        closings.push_back(me->id);
      });
}

class WebSockets : public ServiceTest {
 protected:
  WebSockets() { closings.clear(); }

  SocketClient open(std::string_view path = "/echo", std::string_view headers = {}) {
    return {connect(), path, headers};
  }
  void expect_closings(const std::vector<std::string>& expected) {
    turn_until([&] { return closings.size() >= expected.size() && connection_count() == 0; });
    EXPECT_EQ(std::exchange(closings, {}), expected);
  }
};

TEST_F(WebSockets, OpenOnlyForAProperHandshakeFromAnAllowedOrigin) {
  start(socket_module<1>, "[websocket.'/echo']\norigins = ['https://friend.test']");
  const Reply reply =
      open("/echo", "Sec-WebSocket-Protocol: c, a\r\nSec-WebSocket-Protocol: b\r\n").reply;
  EXPECT_EQ(reply.status, 101);
  EXPECT_EQ(reply.header("sec-websocket-accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
  EXPECT_EQ(reply.header("sec-websocket-protocol"), "b");
  EXPECT_EQ(get("/echo").status, 426);
  EXPECT_EQ(connect()
                .ask("GET", "/echo", {},
                     "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: "
                     "13\r\nSec-WebSocket-Key: short\r\n")
                .status,
            400);
  EXPECT_EQ(open("/echo", "Origin: https://friend.test\r\n").reply.status, 101);
  EXPECT_EQ(open("/echo", "Origin: https://other.test\r\n").reply.status, 403);
  EXPECT_EQ(open("/tab/a", "Origin: null\r\n").reply.status, 403);
}

TEST_F(WebSockets, JoinFragmentsAroundControlFrames) {
  start(socket_module<1>);
  SocketClient client = open();
  for (const std::size_t size : {0, 125, 126, 65'535, 65'536}) {
    client.send_frame({0x82, std::string(size, '\xff')});
    EXPECT_EQ(client.read_frame(), (Frame{0x82, std::string(size, '\xff')}));
  }
  for (const Frame& frame : {Frame{0x01, "a\xf0\x9f"},
                             {0x89, "ping"},
                             {0x8a, "unasked"},
                             {0x00, ""},
                             {0x80, "\x98\x80"}}) {
    client.send_frame(frame);
    turn();
  }
  EXPECT_EQ(client.read_frame(), (Frame{0x8a, "ping"}));
  EXPECT_EQ(client.read_frame(), (Frame{0x81, "a😀"}));
}

TEST_F(WebSockets, FailWithTheCodeForEachFault) {
  start(socket_module<1>);
  const auto wire = SocketClient::masked;
  for (const auto& [bytes, code] : std::vector<std::pair<std::string, int>>{
           {"\x81\x01x", 1002},
           {wire({0xc1, "x"}), 1002},
           {wire({0x91, "x"}), 1002},
           {wire({0x83, ""}), 1002},
           {wire({0x09, ""}), 1002},
           {wire({0x89, std::string(126, 'x')}), 1002},
           {wire({0x80, "x"}), 1002},
           {wire({0x01, "x"}) + wire({0x81, "x"}), 1002},
           {wire({0x88, "x"}), 1002},
           {wire(close_frame(1006)), 1002},
           {wire(close_frame(1000, "\xff")), 1007},
           {wire({0x81, "\xed\xa0\x80"}), 1007},
           {std::string("\x82\xff\x80\0\0\0\0\0\0\0mask", 14), 1009},
           {wire({0x02, std::string(60'000, 'x')}) + wire({0x80, std::string(60'000, 'x')}),
            1009}}) {
    SocketClient client = open();
    client.send(bytes + wire({0x81, "never answered"}));
    EXPECT_EQ(client.read_close_code(), code) << ::testing::PrintToString(bytes.substr(0, 20));
    EXPECT_EQ(client.read_to_end(), "");
  }
}

TEST_F(WebSockets, CloseOnceFromEitherEnd) {
  const LogCapture log;
  start(socket_module<1>);
  {
    SocketClient client = open();
    client.send_frame(close_frame(1000, "done"));
    EXPECT_EQ(client.read_frame(), close_frame(1000));
    EXPECT_EQ(client.read_to_end(), "");
  }
  expect_closings({"1000 done"});
  {
    SocketClient client = open();
    EXPECT_EQ(client.converse("bye"), "last");
    EXPECT_EQ(client.read_frame(), close_frame(4001, "as you wish"));
  }
  expect_closings({"4001 as you wish"});
  open();
  expect_closings({"1006 "});
  open("/tab/reset").reset();
  expect_closings({"reset"});
  EXPECT_EQ(open().converse("fail"), close_frame(1011, "internal").payload);
  EXPECT_THAT(log.text(), HasSubstr("a secret"));
}

TEST_F(WebSockets, ArePingedAndDroppedWhenSilent) {
  start(socket_module<1>, "[websocket.'/echo']\nheartbeat = '100ms'");
  SocketClient client = open();
  for (int count = 0; count < 3; ++count) {
    ASSERT_EQ(client.read_frame(), Frame{0x89});
    client.send_frame({0x8a});
  }
  expect_closings({"1006 "});
}

TEST_F(WebSockets, AgreeOnCompressionAndKeepAClientsContext) {
  start(socket_module<1>);
  const auto offer = [&](std::string_view text) {
    return open("/echo", fmt::format("Sec-WebSocket-Extensions: {}\r\n", text));
  };
  for (const char* declined : {"x-unknown", "permessage-deflate; server_max_window_bits=10",
                               "permessage-deflate; other"}) {
    SocketClient client = offer(declined);
    EXPECT_FALSE(client.reply.headers.contains("sec-websocket-extensions"));
    client.say(std::string(1000, 'a'));
    EXPECT_EQ(client.read_frame().first, 0x81);
  }
  SocketClient client = offer("x-unknown, permessage-deflate; client_max_window_bits");
  EXPECT_EQ(client.reply.header("sec-websocket-extensions"),
            "permessage-deflate; server_no_context_takeover");
  // The examples of RFC 7692, 7.2.3: a message, one that refers back to it, and one with a final
  // block.
  for (const std::string& packed :
       {std::string("\xf2\x48\xcd\xc9\xc9\x07\x00", 7), std::string("\xf2\x00\x11\x00\x00", 5),
        std::string("\xf3\x48\xcd\xc9\xc9\x07\x00\x00", 8)}) {
    client.send_frame({0xc1, packed});
    EXPECT_EQ(client.hear(), "Hello");
  }
  client.send_frame({0xc2, http::deflate_message(std::string(8'000'000, 'x'))});
  EXPECT_EQ(client.read_close_code(), 1009);
}

TEST_F(WebSockets, AnswerEventsInOrderInAnEnvelope) {
  start(socket_module<1>);
  SocketClient client = open("/tab/ann");
  EXPECT_EQ(client.hear(), R"({"event":"hello","data":"ann"})");
  client.say(R"({"event":"slow","id":"a","data":{"n":20}})");
  client.say(R"({"event":"count"})");
  client.say(R"({"id":2, "event":"count"})");
  EXPECT_EQ(client.hear(), R"({"id":"a","data":1})");
  EXPECT_EQ(client.hear(), R"({"id":2,"data":"2 by 1"})");
  EXPECT_EQ(
      client.converse(R"({"event":"slow","id":3})"),
      R"({"id":3,"error":{"code":"invalid_argument","message":"n: is required","field":"n"}})");
  EXPECT_THAT(client.converse(R"({"event":"other","id":4})"),
              HasSubstr(R"({"id":4,"error":{"code":"not_found")"));
  EXPECT_THAT(client.converse("[1"), HasSubstr("invalid JSON"));
}

TEST_F(WebSockets, KeepTheirStateThroughASwapAndFreeTheOldCode) {
  start(socket_module<1>);
  SocketClient idle = open("/tab/idle");
  SocketClient client = open("/tab/ann");
  client.hear();
  client.converse(R"({"event":"count","id":1})");
  client.say(R"({"event":"slow","id":2,"data":{"n":50}})");
  run(sleep(10ms));
  swap_to(socket_module<2>);
  EXPECT_EQ(client.hear(), R"({"id":2,"data":1})");
  EXPECT_EQ(client.converse(R"({"event":"count","id":3})"), R"({"id":3,"data":"2 by 2"})");
  turn_until([&] { return worker().version_count() == 1; });
  swap_to([](App&) {});
  EXPECT_EQ(client.read_close_code(), 1001);
}

TEST_F(WebSockets, AreRefusedAtLoadForACmdThatDoesNotFit) {
  EXPECT_THAT(refusal_of([](App& app) { app.websocket("/").on("a", [](Socket<Tab>) {}); }),
              HasSubstr("has to take a gyre::Socket<gyre::http::NoState>"));
  EXPECT_THAT(refusal_of([](App& app) { app.websocket("/").on("a", [] {}).on_message([] {}); }),
              HasSubstr("either events or on_message"));
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("/", [](Socket<>) {}); }),
              HasSubstr("only for websocket"));
}

TEST_F(WebSockets, OfAUserAreReachedFromAnyWorker) {
  start(chat_module, "", 2);
  EXPECT_EQ(open("/chat").reply.status, 401);
  std::array clients{open("/chat?ann"), open("/chat?ann"), open("/chat?bob")};
  const auto users = handle<http::Users>(1);
  run(users.emit("ann", "poke", 1));
  run(users.disconnect("ann", 4003, "banned"));
  run(users.send("bob", {"\xff", false}));
  for (SocketClient& ann : std::span(clients).first(2)) {
    EXPECT_EQ(ann.hear(), R"({"event":"poke","data":1})");
    EXPECT_EQ(ann.read_frame(), close_frame(4003, "banned"));
  }
  EXPECT_EQ(clients[2].read_frame(), (Frame{0x82, "\xff"}));
}

gyre::Step<std::string> ask_once(gyre::http::Client client, std::string question) {
  auto socket =
      co_await gyre::http::WebSocketClient::connect(client, "/echo", {.compression = true});
  co_await socket.send(question);
  const auto answer = co_await socket.receive();
  socket.close();
  co_return answer ? answer->data : "";
}

TEST_F(WebSockets, AreOpenedByOurOwnClient) {
  start(socket_module<1>);
  const http::Client client({.url = Secret("http://" + address().to_string())});
  EXPECT_EQ(run(ask_once(client, std::string(90'000, 'q'))), std::string(90'000, 'q'));
  const auto socket = run(
      http::WebSocketClient::connect(client, "/echo", {.subprotocols = {"a"}, .heartbeat = 20ms}));
  EXPECT_EQ(socket.subprotocol(), "a");
  EXPECT_EQ(error_of(timeout(100ms, socket.receive())).code(), Code::deadline_exceeded);
  run(socket.send("bye"));
  EXPECT_EQ(run(socket.receive())->data, "last");
  EXPECT_FALSE(run(socket.receive()));
  EXPECT_EQ(socket.closing().code, 4001);
  EXPECT_THAT(error_of(http::WebSocketClient::connect(client, "/nothing")).message(),
              HasSubstr("404"));
}

TEST_F(WebSockets, OurClientTalksToNodesServer) {
  Process server({"env", "NODE_PATH=/usr/share/nodejs", "node", "-e", R"(
    const server = new (require("ws").Server)({host: "127.0.0.1", port: 0, perMessageDeflate: {threshold: 0}});
    server.on("listening", () => console.log(server.address().port));
    server.on("connection", (socket) => socket.on("message", (data) => {
      socket.ping();
      socket.send(data.toString(), {fin: false});
      socket.send("!");
    }));)"});
  wait_until([&] { return server.output().ends_with('\n'); });
  const http::Client client(
      {.url = Secret(fmt::format("http://127.0.0.1:{}", std::stoi(server.output())))});
  EXPECT_EQ(run(ask_once(client, std::string(5000, 'q'))), std::string(5000, 'q') + "!");
}

class WebSocketsOnAStillClock : protected Simulation, public WebSockets {
 protected:
  WebSocketsOnAStillClock() : Simulation(1, {}) {}
};

TEST_F(WebSocketsOnAStillClock, AreServedUntilTheirTurnInASpreadShutdown) {
  start(socket_module<1>);
  SocketClient first = open();
  SocketClient chatty = open();
  worker().connections().shut_down(1s);
  EXPECT_EQ(first.read_close_code(), 1001);
  for (int count = 0; count < 3; ++count) {
    EXPECT_EQ(chatty.converse("still here"), "still here");
  }
  advance(2ms);
  EXPECT_EQ(chatty.read_close_code(), 1001);
}

TEST(FrameCodec, ReadsWhatItWritesHoweverThatIsSplit) {
  std::mt19937 random(6);
  for (const bool is_masked : {false, true}) {
    std::vector<std::string> sent;
    Buffer wire;
    for (int count = 0; count < 200; ++count) {
      std::string& payload = sent.emplace_back(random() % (count % 20 == 0 ? 70'000 : 300), 'x');
      std::generate_n(payload.begin(), random() % (payload.size() + 1),
                      [&] { return static_cast<char>(random()); });
      http::write_frame(wire, http::Opcode::binary, payload, {is_masked, random() % 2 == 0});
    }
    http::FrameDecoder decoder({is_masked, 70'000, true, true});
    std::vector<std::string> received;
    for (std::size_t used = 0, shown = 0; used < wire.size();) {
      const auto decoded = decoder.decode({wire.data() + used, shown - used});
      used += decoded.used;
      if (decoded.message != nullptr) {
        received.emplace_back(decoded.message->payload);
      } else {
        shown = std::min(wire.size(), shown + 1 + (random() % 500));
      }
    }
    EXPECT_TRUE(received == sent);
  }
}

}  // namespace
}  // namespace gyre::testing
