// The server's side of RFC 9113, frame by frame.

#include <random>

#include "http/web_module.hpp"
#include "node/worker.hpp"
#include "support/frame_client.hpp"

namespace gyre::testing {
namespace {

using h2::Frame;
using h2::word;

constexpr std::uint8_t initial_window = 4;
constexpr std::uint8_t whole = h2::end_headers | h2::end_stream;

class Frames : public ServiceTest {
 protected:
  FrameClient open(const std::string& settings = "") { return FrameClient(connect(), settings); }

  static int status_of(FrameClient& client, std::uint32_t stream, const h2::Fields& fields) {
    client.send_head(stream, fields);
    return client.read_reply(stream).status;
  }
};

Frame request_frame(std::uint32_t stream, const h2::Fields& fields, std::uint8_t flags = whole) {
  return {h2::headers, flags, stream, h2::encode(fields)};
}

TEST_F(Frames, ThatBreakTheConnectionsRulesEndItWithTheRightCode) {
  start(web_module);
  const Frame waiting = request_frame(1, h2::head("POST", "/echo"), h2::end_headers);
  const Frame unfinished = request_frame(1, h2::head("GET", "/hello"), 0);
  const std::tuple<const char*, std::vector<Frame>, h2::Code> cases[] = {
      {"4.2", {waiting, {h2::data, 0, 1, std::string(262'145, 'x')}}, h2::frame_size_error},
      {"4.3", {{h2::headers, whole, 1, "\x80"}}, h2::compression_error},
      {"4.3, interleaved", {unfinished, {h2::ping, 0, 0, "12345678"}}, h2::protocol_error},
      {"5.1, DATA when idle", {{h2::data, 0, 1, "x"}}, h2::protocol_error},
      {"5.1, reset when idle", {{h2::reset, 0, 1, word(0)}}, h2::protocol_error},
      {"5.1, credit when idle", {{h2::window_update, 0, 1, word(1)}}, h2::protocol_error},
      {"5.1, DATA after the end",
       {request_frame(1, h2::head("GET", "/sleep/9000")), {h2::data, 0, 1, "x"}},
       h2::stream_closed},
      {"5.1.1", {request_frame(2, h2::head("GET", "/hello"))}, h2::protocol_error},
      {"6.1", {{h2::data, 0, 0, "x"}}, h2::protocol_error},
      {"6.1, padding", {waiting, {h2::data, h2::padded, 1, "\x09x"}}, h2::protocol_error},
      {"6.2", {request_frame(0, h2::head("GET", "/hello"))}, h2::protocol_error},
      {"6.4", {{h2::reset, 0, 0, word(0)}}, h2::protocol_error},
      {"6.4, length", {waiting, {h2::reset, 0, 1, "123"}}, h2::frame_size_error},
      {"6.5, ack", {{h2::settings, h2::ack, 0, h2::setting(3, 1)}}, h2::frame_size_error},
      {"6.5, stream", {{h2::settings, 0, 1}}, h2::protocol_error},
      {"6.5, length", {{h2::settings, 0, 0, "123"}}, h2::frame_size_error},
      {"6.5.2, push", {{h2::settings, 0, 0, h2::setting(2, 2)}}, h2::protocol_error},
      {"6.5.2, window", {{h2::settings, 0, 0, h2::setting(4, 1U << 31)}}, h2::flow_control_error},
      {"6.5.2, frame", {{h2::settings, 0, 0, h2::setting(5, 100)}}, h2::protocol_error},
      {"6.7", {{h2::ping, 0, 1, "12345678"}}, h2::protocol_error},
      {"6.7, length", {{h2::ping, 0, 0, "123"}}, h2::frame_size_error},
      {"6.8", {{h2::goaway, 0, 1, word(0) + word(0)}}, h2::protocol_error},
      {"6.9", {{h2::window_update, 0, 0, word(0)}}, h2::protocol_error},
      {"6.9, length", {{h2::window_update, 0, 0, "123"}}, h2::frame_size_error},
      {"6.9.1", {{h2::window_update, 0, 0, word(INT32_MAX)}}, h2::flow_control_error},
      {"6.10", {{h2::continuation, h2::end_headers, 1, "\x82"}}, h2::protocol_error},
      {"8.4", {waiting, {h2::push_promise, h2::end_headers, 1, word(2)}}, h2::protocol_error},
  };
  for (const auto& [section, frames, code] : cases) {
    SCOPED_TRACE(section);
    FrameClient client = open();
    for (const Frame& frame : frames) {
      client.send(frame);
    }
    EXPECT_EQ(client.read(h2::goaway).word_at(4), code);
    EXPECT_EQ(client.read().type, h2::none);
  }
  Client liar = connect();
  liar.send("PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n");
  EXPECT_TRUE(liar.read_to_end().ends_with(word(0) + word(h2::protocol_error)));
}

TEST_F(Frames, OfAMalformedRequestResetOnlyItsStream) {
  start(web_module);
  const auto with = [](const h2::Fields& more) { return h2::head("GET", "/sleep/1", more); };
  const h2::Fields malformed[] = {
      with({{"Capital", "1"}}),
      with({{"a b", "1"}}),
      with({{"a", "1\r\nb: 2"}}),
      with({{"a", " 1"}}),
      with({{"connection", "close"}}),
      with({{"transfer-encoding", "chunked"}}),
      with({{"te", "gzip"}}),
      with({{"content-length", "1"}}),
      with({{":status", "200"}}),
      with({{":path", "/again"}}),
      with({{":unknown", "1"}}),
      h2::head("GET", ""),
      h2::head("GET", "/a b"),
      {{":method", "GET"}, {":scheme", "http"}, {":authority", "test"}},
      {{":method", "GET"}, {":scheme", "http"}, {"a", "1"}, {":path", "/"}, {":authority", "test"}},
  };
  FrameClient client = open();
  std::uint32_t stream = 1;
  for (const h2::Fields& fields : malformed) {
    client.send_head(stream, fields);
    const Frame answer = client.read();
    ASSERT_EQ(answer.type, h2::reset) << stream;
    EXPECT_EQ(answer.word_at(0), h2::protocol_error) << stream;
    stream += 2;
  }
  client.send_head(stream, h2::head("POST", "/echo", {{"content-length", "1"}}), false);
  client.send_body(stream, "too long");
  EXPECT_EQ(client.read(h2::reset).word_at(0), h2::protocol_error);
  client.send_head(stream + 2, h2::head("POST", "/echo"), false);
  client.send({h2::window_update, 0, stream + 2, word(INT32_MAX)});
  EXPECT_EQ(client.read(h2::reset).word_at(0), h2::flow_control_error);
  EXPECT_EQ(seen.started, 0);
  client.send({0x7a, 0, 0, "of an unknown type"});
  EXPECT_EQ(status_of(client, stream + 4, with({})), 200);
}

TEST_F(Frames, PastALimitGetItsStatusAndTheConnectionGoesOn) {
  start(web_module, "http.body_timeout = '50ms'");
  FrameClient client = open();
  EXPECT_EQ(status_of(client, 1, h2::head("GET", "/" + std::string(9000, 'x'))), 414);
  EXPECT_EQ(status_of(client, 3, h2::head("GET", "/hello", {{"a", std::string(33'000, 'x')}})),
            431);
  EXPECT_EQ(status_of(client, 5, h2::head("GET", "/hello", h2::Fields(257, {"a", "1"}))), 431);
  EXPECT_EQ(status_of(client, 7, {{":method", "CONNECT"}, {":authority", "a:1"}}), 501);
  EXPECT_EQ(
      status_of(client, 9,
                {{":method", "GET"}, {":scheme", "x"}, {":path", "hello"}, {":authority", "a"}}),
      400);
  client.send_head(11, h2::head("POST", "/small"), false);
  client.send_body(11, "eleven bytes", false);
  EXPECT_EQ(client.read_reply(11).status, 413);
  EXPECT_EQ(client.read(h2::reset).word_at(0), h2::no_error);
  client.send_head(13, h2::head("POST", "/echo", {{"expect", "100-continue"}}), false);
  EXPECT_EQ(client.read(h2::headers).fields[":status"], "100");
  EXPECT_EQ(client.read_reply(13).status, 408);
  EXPECT_EQ(status_of(client, 15, h2::head("GET", "/hello", {{"a", std::string(30'000, 'x')}})),
            200);
}

TEST_F(Frames, BeyondTheStreamLimitAreNotRunAndFloodsEndTheConnection) {
  start(web_module, "[http]\nmax_streams = 2\nmax_resets_per_second = 10");
  FrameClient greedy = open();
  for (const std::uint32_t stream : {1, 3, 5}) {
    greedy.send_head(stream, h2::head("GET", "/sleep/9000"));
    greedy.settle();
  }
  EXPECT_EQ(seen.started, 2);

  FrameClient fickle = open();
  for (std::uint32_t stream = 1; stream < 1000; stream += 2) {
    fickle.send(request_frame(stream, h2::head("GET", "/sleep/9000")));
    fickle.send({h2::reset, 0, stream, word(h2::cancel)});
  }
  const Frame farewell = fickle.read(h2::goaway);
  EXPECT_LT(farewell.word_at(0), 300);
  EXPECT_EQ(farewell.word_at(4), h2::enhance_your_calm);
  EXPECT_EQ(fickle.read().type, h2::none);

  FrameClient endless = open();
  endless.send(request_frame(1, h2::head("GET", "/hello"), 0));
  for (int count = 0; count < 100; ++count) {
    endless.send({h2::continuation, 0, 1});
  }
  EXPECT_EQ(endless.read(h2::goaway).word_at(4), h2::enhance_your_calm);
}

TEST_F(Frames, OfAReplyWaitForCreditAndHoldItsCmdBack) {
  start(web_module);
  FrameClient client = open();
  client.send_head(1, h2::head("GET", "/pieces/32"));
  std::size_t received = 0;
  for (std::size_t granted = 65'535; received < std::size_t{32} << 16; granted += 50'000) {
    for (const Frame& frame : client.settle()) {
      ASSERT_NE(frame.type, h2::reset);
      received += frame.type == h2::data ? frame.payload.size() : 0;
    }
    ASSERT_EQ(received, std::min(granted, std::size_t{32} << 16));
    ASSERT_LE(seen.pieces, (received >> 16) + 4);
    client.send({h2::window_update, 0, 0, word(50'000)});
    client.send({h2::window_update, 0, 1, word(50'000)});
  }
}

TEST_F(Frames, OfALongReplyTakeTurnsWithThoseOfAShortOne) {
  start(web_module);
  FrameClient client = open(h2::setting(initial_window, INT32_MAX));
  client.send_head(1, h2::head("GET", "/pieces/1000"));
  client.settle();
  client.send_head(3, h2::head("GET", "/hello"));
  client.settle();
  client.send({h2::window_update, 0, 0, word(50'000)});
  EXPECT_EQ(std::ranges::count(client.settle(), "Hello", &Frame::payload), 1);
}

TEST_F(Frames, OfManyLargeBodiesAreLetInOneAtATimeOnceTheyHoldTooMuch) {
  start(web_module, "http.max_body = '8MiB'");
  FrameClient client = open();
  const std::string window(1 << 20, 'x');
  std::vector<std::uint32_t> credited;
  const auto note_credit = [&] {
    for (const Frame& frame : client.settle()) {
      if (frame.type == h2::window_update && frame.stream != 0) {
        credited.push_back(frame.stream);
      }
    }
  };
  for (std::uint32_t stream = 1; stream < 160; stream += 2) {
    client.send_head(stream, h2::head("POST", "/echo"), false);
    client.send_body(stream, window, false);
    note_credit();
  }
  const std::uint32_t favoured = credited.back();
  EXPECT_LT(favoured, 140);
  client.send({h2::reset, 0, favoured, word(h2::cancel)});
  note_credit();
  EXPECT_NE(credited.back(), favoured);
}

TEST_F(Frames, OfAbandonedUploadsAreCreditedBack) {
  start(web_module);
  FrameClient client = open();
  const std::string body(900'000, 'x');
  std::int64_t window = 16 << 20;
  std::uint32_t stream = 1;
  for (; stream < 120; stream += 2) {
    ASSERT_GE(window, body.size());
    const char* paths[] = {"/echo", "/small", "/nowhere"};
    client.send_head(stream, h2::head("POST", paths[stream % 3]), false);
    client.send_body(stream, body, false);
    client.send({h2::reset, 0, stream, word(h2::cancel)});
    window -= static_cast<std::int64_t>(body.size());
    for (const Frame& frame : client.settle()) {
      window += frame.type == h2::window_update && frame.stream == 0 ? frame.word_at(0) : 0;
    }
  }
  client.send_head(stream, h2::head("POST", "/echo"), false);
  client.send_body(stream, "the last");
  EXPECT_EQ(client.read_reply(stream).body, "the last");
}

TEST_F(Frames, ThatCrossAGoawayAreStillServed) {
  start(web_module);
  FrameClient client = open();
  client.send_head(1, h2::head("POST", "/echo"), false);
  client.settle();
  worker().drain();
  turn();
  client.send_head(3, h2::head("GET", "/sleep/50"));
  const Frame warning = client.read();
  EXPECT_EQ(warning.type, h2::goaway);
  EXPECT_EQ(warning.payload, word(INT32_MAX) + word(h2::no_error));
  const Frame pong{h2::ping, h2::ack, 0, client.read(h2::ping).payload};
  client.socket.send(pong.bytes() + request_frame(5, h2::head("GET", "/sleep/1")).bytes());
  EXPECT_EQ(client.read(h2::goaway).payload, word(3) + word(h2::no_error));
  client.send_head(7, h2::head("GET", "/sleep/1"));
  EXPECT_EQ(client.read_reply(3).body, "slept");
  client.send_body(1, "late");
  EXPECT_EQ(client.read_reply(1).body, "late");
  EXPECT_EQ(client.read().type, h2::none);
  EXPECT_EQ(seen.started, 1);
}

TEST_F(Frames, ThatResetAStreamCancelItsCmdAndAFailingCmdResetsItsStream) {
  start(web_module);
  FrameClient client = open();
  client.send_head(1, h2::head("GET", "/sleep/9000"));
  client.settle();
  client.send({h2::reset, 0, 1, word(h2::cancel)});
  turn_until([] { return seen.stopped_by == Code::cancelled; });
  client.send_head(3, h2::head("GET", "/broken"));
  EXPECT_EQ(client.read(h2::reset).word_at(0), h2::internal_error);
}

TEST_F(Frames, ThatNeverComeEndTheStreamOrTheConnectionInTime) {
  start(web_module,
        "[http]\nidle_timeout = '300ms'\nheader_timeout = '100ms'\nping_after = '600ms'\n"
        "ping_timeout = '100ms'");
  FrameClient idle = open();
  EXPECT_EQ(idle.read(h2::goaway).word_at(4), h2::no_error);

  FrameClient halting = open();
  halting.send(request_frame(1, h2::head("GET", "/hello"), 0));
  EXPECT_EQ(halting.read(h2::goaway).word_at(4), h2::enhance_your_calm);

  FrameClient stingy = open(h2::setting(initial_window, 0));
  stingy.send_head(1, h2::head("GET", "/pieces/100"));
  EXPECT_EQ(stingy.read(h2::reset).word_at(0), h2::cancel);

  FrameClient dead = open();
  dead.send_head(1, h2::head("GET", "/sleep/9000"));
  EXPECT_EQ(dead.read().type, h2::ping);
  EXPECT_EQ(dead.read().type, h2::none);
  turn_until([] { return seen.stopped_by == Code::cancelled; });
}

TEST_F(Frames, InAnyOrderLeaveNothingBehind) {
  start(web_module);
  std::mt19937 random(7);
  const char* paths[] = {"/hello", "/echo", "/sleep/2", "/pieces/9", "/broken", "/stream/200"};
  for (int round = 0; round < 40; ++round) {
    FrameClient client = open();
    std::uint32_t next = 1;
    for (int count = 0; count < 60; ++count) {
      const auto stream = static_cast<std::uint32_t>(random() % next) | 1;
      const auto choice = next == 1 ? 0 : random() % 8;
      if (choice < 3) {
        client.send_head(next, h2::head("GET", paths[random() % 6]), random() % 2 == 0);
        next += 2;
      } else if (choice == 3 && round % 2 == 0) {
        client.send_body(stream, "bytes", random() % 2 == 0);
      } else if (choice == 4) {
        client.send({h2::reset, 0, std::min(stream, next - 2), word(h2::cancel)});
      } else if (choice == 5) {
        client.send({h2::window_update, 0, 0, word(100'000)});
        client.send({h2::window_update, 0, std::min(stream, next - 2), word(100'000)});
      } else {
        turn();
      }
    }
    if (round % 2 == 1) {
      EXPECT_EQ(status_of(client, next, h2::head("HEAD", "/hello")), 200);
    }
  }
  turn_until([&] { return worker().is_drained(); });
}

}  // namespace
}  // namespace gyre::testing
