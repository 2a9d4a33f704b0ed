#include <random>

#include "grpc/fields.hpp"
#include "grpc/framing.hpp"
#include "grpc/grpc_test.hpp"
#include "grpc/health/v1/health.gyre.hpp"
#include "grpc/reflection/v1/reflection.gyre.hpp"
#include "node/worker.hpp"
#include "support/log_capture.hpp"

namespace gyre::testing {
namespace {

using ::grpc::health::v1::Health;
using ::grpc::health::v1::HealthCheckRequest;
using ::grpc::health::v1::HealthCheckResponse;
using ::grpc::reflection::v1::ServerReflection;
using ::grpc::reflection::v1::ServerReflectionRequest;

constexpr const char* say_path = "/bench.Echo/Say";
constexpr const char* chat_path = "/bench.Echo/Chat";

Code stopped_by = Code::ok;
int written = 0;

Step<Text> obey(const Text& order) {
  if (order.text() == "wait") {
    try {
      co_await sleep(5s);
    } catch (const Error& error) {
      stopped_by = error.code();
      throw;
    }
  } else if (order.text() == "refuse") {
    throw Error(Code::not_found, " naïve 100% ");
  } else if (order.text() == "ramble") {
    throw Error(Code::invalid_argument, std::string(100'000, '\n'));
  } else if (order.text() == "break") {
    throw std::runtime_error("the password is hunter2");
  } else if (order.text() == "explain") {
    throw grpc::Failure(
        grpc::Status{StatusCode::failed_precondition, "the shelf is locked"}.with(order));
  }
  co_return order;
}

Step<> chat(grpc::Reader<Text> in, grpc::Writer<Text> out) {
  while (const auto heard = co_await in.read()) {
    co_await out.write(co_await obey(*heard));
    ++written;
  }
}

void echo_module(App& app) {
  stopped_by = Code::ok;
  written = 0;
  app.rpc(Echo::Say, obey);
  app.rpc(Echo::Chat, chat);
  app.rpc_reflection();
}

class GrpcServer : public GrpcTest {
 protected:
  Reply ask(const std::string& body, const h2::Fields& more = {}, const char* path = say_path) {
    FrameClient raw(connect());
    raw.send_head(1, call_head(path, more), false);
    raw.send_body(1, body);
    return raw.read_reply(1);
  }
};

TEST_F(GrpcServer, ShowsAClientItsOwnFaultsAndFailuresButNotTheServices) {
  start(echo_module, "http.access_log = true");
  const LogCapture log;
  const Echo::Client echo = client();
  const grpc::Status refused = status_of(echo.Say(text("refuse")));
  EXPECT_EQ(refused.code, StatusCode::not_found);
  EXPECT_EQ(refused.message, " naïve 100% ");
  const grpc::Status broken = status_of(echo.Say(text("break")));
  EXPECT_EQ(broken.code, StatusCode::internal);
  EXPECT_EQ(broken.message, "internal");
  EXPECT_THAT(log.text(), HasSubstr("hunter2"));
  const grpc::Status explained = status_of(echo.Say(text("explain")));
  EXPECT_EQ(explained.code, StatusCode::failed_precondition);
  EXPECT_EQ(explained.detail<Text>()->text(), "explain");
  EXPECT_FALSE(explained.detail<HealthCheckRequest>());
  EXPECT_THAT(log.text(), HasSubstr(R"("grpc_status":9)"));
  EXPECT_LT(status_of(echo.Say(text("ramble"))).message.size(), 1000);

  auto stream = run(echo.Chat());
  run(stream.write(text("one")));
  run(stream.write(text("refuse")));
  EXPECT_EQ(run(stream.read())->text(), "one");
  EXPECT_EQ(status_of(stream.read()).code, StatusCode::not_found);
  EXPECT_EQ(status_of(stream.write(text("more"))).code, StatusCode::not_found);
}

TEST_F(GrpcServer, AnswersWithOneFrameWhenThereAreNoMessages) {
  start(echo_module);
  FrameClient raw(connect());
  raw.send_head(1, call_head(chat_path));
  raw.send_head(3, call_head(say_path), false);
  raw.send_body(3, framed(text("refuse")));
  std::vector<h2::Frame> frames = raw.settle();
  ASSERT_EQ(frames.size(), 2);
  EXPECT_TRUE(frames[0].ends_stream() && frames[1].ends_stream());
  EXPECT_EQ(frames[0].fields["grpc-status"], "0");
  EXPECT_EQ(frames[1].fields["grpc-status"], "5");
  EXPECT_EQ(frames[1].fields["grpc-message"], "%20na%C3%AFve 100%25%20");
}

TEST_F(GrpcServer, KeepsToDeadlinesShortAndLongAndSeesCancellation) {
  start(echo_module);
  const TimePoint before = Clock::now();
  EXPECT_EQ(ask(framed(text("wait")), {{"grpc-timeout", "100m"}}).header("grpc-status"), "4");
  EXPECT_GE(Clock::now() - before, 100ms);
  EXPECT_EQ(stopped_by, Code::deadline_exceeded);
  EXPECT_EQ(ask(framed(text("a")), {{"grpc-timeout", "99999999H"}}).body, framed(text("a")));
  for (const char* malformed : {"123456789m", "5", "m", "-1S", "1h", "1.5S"}) {
    EXPECT_EQ(ask(framed(text("a")), {{"grpc-timeout", malformed}}).header("grpc-status"), "13");
  }
  FrameClient halting(connect());
  halting.send_head(1, call_head(say_path, {{"grpc-timeout", "20m"}}), false);
  EXPECT_EQ(halting.read_reply(1).header("grpc-status"), "4");
  const Echo::Client echo = client();
  auto stream = std::optional(run(echo.Chat()));
  run(stream->write(text("wait")));
  run(echo.Say(text("after it")));
  stream.reset();
  turn_until([] { return stopped_by == Code::cancelled; });
}

TEST_F(GrpcServer, LimitsAUnaryCallByItsOwnTimeoutButNotAStream) {
  start(echo_module, "http.request_timeout = '20ms'");
  const Echo::Client echo = client();
  auto stream = run(echo.Chat());
  EXPECT_EQ(status_of(echo.Say(text("wait"))).code, StatusCode::deadline_exceeded);
  run(stream.write(text("still here")));
  EXPECT_EQ(run(stream.read())->text(), "still here");
}

TEST_F(GrpcServer, NamesWhatIsWrongWithARequest) {
  start(echo_module, "grpc.max_message = 1000");
  Buffer bomb;
  grpc::write_message(grpc::detail::outgoing(text(std::string(200'000, 'x'))), true, bomb);
  const std::string packed(bomb.view());
  const h2::Fields gzip{{"grpc-encoding", "gzip"}};
  const std::tuple<std::string, h2::Fields, const char*, const char*> cases[] = {
      {"", {}, "13", "but none came"},
      {framed("") + framed(""), {}, "13", "but more came"},
      {framed("abc").substr(0, 6), {}, "13", "ends inside a message"},
      {"{\"json\": 1}", {}, "13", "gRPC's prefix"},
      {framed("\x0a\x01\xff"), {}, "13", "not UTF-8"},
      {'\0' + h2::word(UINT32_MAX), {}, "8", "the limit is 1000"},
      {packed, gzip, "8", "inflates beyond"},
      {packed, {}, "13", "no grpc-encoding"},
      {packed, {{"grpc-encoding", "snappy"}}, "12", "use gzip"},
      {framed("not gzip", 1), gzip, "13", "damaged"},
      {framed(""), {{"big", std::string(40'000, 'x')}}, "8", "headers are too long"},
  };
  for (const auto& [body, more, status, words] : cases) {
    const Reply reply = ask(body, more);
    EXPECT_EQ(reply.header("grpc-status"), status) << words;
    EXPECT_THAT(reply.header("grpc-message"), HasSubstr(words));
  }
  EXPECT_EQ(ask(framed(text(std::string(997, 'x')))).header("grpc-status"), "0");
  EXPECT_EQ(ask(framed(""), {}, "/bench.Echo/Shout").header("grpc-status"), "12");
  EXPECT_EQ(connect().ask("POST", say_path).status, 404);
}

TEST_F(GrpcServer, GrantsCreditInsideALargeMessageAndWaitsForItsOwn) {
  start(echo_module);
  FrameClient raw(connect());
  const std::string both = framed(text("small")) + framed(text(std::string(3'000'000, 'x')));
  raw.send_head(1, call_head(chat_path), false);
  std::string echoed;
  std::size_t window = 1 << 20;
  for (std::size_t sent = 0, rounds = 0; echoed.size() < both.size(); ++rounds) {
    ASSERT_LT(rounds, 100);
    const std::string_view piece = std::string_view(both).substr(sent, window);
    raw.send_body(1, piece, false);
    sent += piece.size();
    window -= piece.size();
    for (const h2::Frame& frame : raw.settle()) {
      ASSERT_NE(frame.type, h2::reset);
      window += frame.type == h2::window_update && frame.stream == 1 ? frame.word_at(0) : 0;
      echoed += frame.type == h2::data ? frame.payload : "";
    }
    ASSERT_LE(echoed.size(), 65'535 + (rounds * 60'000));
    raw.send({h2::window_update, 0, 0, h2::word(60'000)});
    raw.send({h2::window_update, 0, 1, h2::word(60'000)});
  }
  EXPECT_TRUE(echoed == both);
}

TEST_F(GrpcServer, InflatesLongMessagesOverSeveralTurnsAtBothEnds) {
  start([](App& app) {
    app.rpc(Echo::Say, [](const Text& heard, grpc::Call call) {
      call.compress();
      return heard;
    });
    app.rpc(Echo::Chat, [](grpc::Reader<Text> in, grpc::Writer<Text> out, grpc::Call call) {
      call.compress();
      return chat(in, out);
    });
  });
  const Echo::Client echo = client({.compression = true});
  const Text large = text(std::string(3'000'000, 'x'));
  EXPECT_TRUE(run(echo.Say(large)).text() == large.text());
  auto stream = run(echo.Chat());
  run(stream.write(large));
  stream.end();
  EXPECT_TRUE(run(stream.read())->text() == large.text());
  EXPECT_TRUE(stream.received().was_compressed);
  EXPECT_FALSE(run(stream.read()));
}

TEST_F(GrpcServer, HoldsBackAClientThatWritesAndDoesNotRead) {
  start(echo_module);
  const Echo::Client echo = client();
  auto stream = run(echo.Chat());
  int sent = 0;
  const auto write_all = [&]() -> Step<> {
    for (; sent < 300; ++sent) {
      co_await stream.write(text(std::string(100'000, 'x')));
    }
    stream.end();
  };
  const auto writer = launch(loop, write_all());
  for (int count = 0; count < 100; ++count) {
    run(echo.Say(text("beside it")));
  }
  EXPECT_LT(written, 16);
  EXPECT_LT(sent, 32);
  int received = 0;
  while (run(stream.read())) {
    ++received;
  }
  EXPECT_EQ(received, 300);
}

struct Caller {
  std::string name;
};

Caller identify(http::Request request) {
  if (const auto name = request.header("x-name")) {
    return {std::string(*name)};
  }
  throw Error(Code::unauthenticated, "say who you are");
}

void guarded_module(App& app) {
  const auto known = app.group().use(identify);
  known.rpc(Echo::Say, [](http::Guarded<Caller> caller, grpc::Call call) {
    call.add_trailer("x-served", "yes");
    return text("Hello, " + caller->name);
  });
  known.rpc_reflection();
  app.group()
      .use([] { return std::optional(http::Response{.status = 403}); })
      .rpc(Echo::Chat, chat);
}

TEST_F(GrpcServer, RunsTheSameGuardsAsHttp) {
  start(guarded_module);
  const Echo::Client echo = client();
  EXPECT_EQ(status_of(echo.Say({})).code, StatusCode::unauthenticated);
  grpc::Received received;
  EXPECT_EQ(run(echo.Say({}, {.metadata = {{"X-Name", "Ann"}}, .received = &received})).text(),
            "Hello, Ann");
  EXPECT_EQ(received.trailers.find("x-served"), "yes");
  EXPECT_EQ(status_of(run(echo.Chat()).read()).code, StatusCode::permission_denied);
  EXPECT_EQ(status_of(run(ServerReflection::Client(echo).ServerReflectionInfo()).read()).code,
            StatusCode::unauthenticated);
}

TEST_F(GrpcServer, SendsMetadataAheadOfTheFirstReplyAndTakesNoMoreAfterThat) {
  start([](App& app) {
    app.rpc(Echo::Chat,
            [](grpc::Reader<Text> in, grpc::Writer<Text> out, grpc::Call call) -> Step<> {
              call.add_metadata("x-ready", "yes");
              call.send_metadata();
              const auto heard = co_await in.read();
              co_await out.write(heard.value());
              call.add_metadata("x-late", "yes");
            });
  });
  const LogCapture log;
  const Echo::Client echo = client();
  auto stream = run(echo.Chat());
  EXPECT_EQ(run(stream.metadata()).find("x-ready"), "yes");
  run(stream.write(text("one")));
  EXPECT_EQ(run(stream.read())->text(), "one");
  EXPECT_EQ(status_of(stream.read()).code, StatusCode::internal);
  EXPECT_THAT(log.text(), HasSubstr("metadata"));
}

TEST_F(GrpcServer, RefusesAModuleThatMisusesIt) {
  EXPECT_THAT(refusal_of([](App& app) {
                app.rpc(Echo::Say, obey);
                app.rpc(Echo::Say, obey);
              }),
              HasSubstr("/bench.Echo/Say is listed twice"));
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("GET /", [](grpc::Call /*call*/) {}); }),
              HasSubstr("only for grpc"));
  EXPECT_THAT(refusal_of([](App& app) {
                app.rpc(Echo::Say, [](http::Guarded<Caller> caller) { return text(caller->name); });
              }),
              HasSubstr("no earlier guard"));
}

TEST_F(GrpcServer, TellsItsHealthUntilItStops) {
  start(echo_module);
  const Health::Client health(client());
  HealthCheckRequest request;
  EXPECT_EQ(run(health.Check(request)).status(), HealthCheckResponse::SERVING);
  request.set_service(std::string(5000, 'x'));
  EXPECT_EQ(status_of(health.Check(request)).code, StatusCode::resource_exhausted);
  request.set_service("bench.Other");
  EXPECT_EQ(status_of(health.Check(request)).code, StatusCode::not_found);
  request.set_service("bench.Echo");
  auto watch = run(health.Watch(request));
  EXPECT_EQ(run(watch.read())->status(), HealthCheckResponse::SERVING);
  worker().drain();
  EXPECT_EQ(run(watch.read())->status(), HealthCheckResponse::NOT_SERVING);
  EXPECT_FALSE(run(watch.read()));
  turn_until([&] { return worker().is_drained(); });
}

TEST_F(GrpcServer, DescribesItselfByReflection) {
  start(echo_module);
  auto stream = run(ServerReflection::Client(client()).ServerReflectionInfo());
  ServerReflectionRequest request;
  const auto answer = [&] {
    run(stream.write(request));
    return run(stream.read()).value();
  };
  request.set_list_services("");
  EXPECT_EQ(answer().list_services_response().service(0).name(), "bench.Echo");
  for (const char* symbol : {"bench.Echo.Say", "bench.Text.text", "grpc.health.v1.Health"}) {
    request.set_file_containing_symbol(symbol);
    EXPECT_THAT(answer().file_descriptor_response().file_descriptor_proto(0),
                HasSubstr(symbol[0] == 'b' ? "echo.proto" : "health.proto"));
  }
  request.set_file_containing_symbol("bench.Echo.Shout");
  EXPECT_EQ(answer().error_response().error_code(), 5);
  request.set_file_by_filename("grpc/testing/test.proto");
  EXPECT_EQ(answer().file_descriptor_response().file_descriptor_proto_size(), 3);
  worker().drain();
  EXPECT_FALSE(run(stream.read()));
}

TEST(GrpcCodecs, ReadBackWhatTheyWriteHoweverItIsSplit) {
  std::mt19937_64 random(11);
  const auto some_bytes = [&](std::size_t most) {
    std::string bytes(random() % most, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random() % 128); });
    return bytes;
  };
  for (int round = 0; round < 300; ++round) {
    const std::chrono::nanoseconds span((random() >> (1 + (random() % 63))) + 1);
    const std::string timeout = grpc::format_timeout(span);
    ASSERT_GE(grpc::parse_timeout(timeout).value(), std::chrono::ceil<Duration>(span)) << timeout;

    const grpc::Status status{static_cast<StatusCode>(random() % 17),
                              some_bytes(300),
                              {{"a.B", some_bytes(50)}, {"c", some_bytes(50)}}};
    Buffer lines;
    grpc::write_status(status, lines);
    const grpc::Status read = grpc::read_status(lines.view()).value();
    ASSERT_EQ(std::tie(read.code, read.message, read.details.at(1).bytes),
              std::tie(status.code, status.message, status.details[1].bytes));

    std::vector<std::string> sent(random() % 5);
    Buffer wire;
    for (std::string& each : sent) {
      each = some_bytes(2000);
      grpc::write_message(grpc::detail::outgoing(text(each)), random() % 2 == 0, wire);
    }
    std::vector<std::string> received;
    grpc::MessageReader reader(3000, "gzip");
    for (Buffer input; !wire.empty();) {
      const std::size_t size = 1 + (random() % 700);
      input.append(wire.view().substr(0, size));
      wire.consume(size);
      for (Text message; reader.has_message(input, wire.empty());) {
        reader.take(input, grpc::detail::incoming(message));
        received.push_back(message.text());
      }
    }
    ASSERT_EQ(received, sent);
  }
}

}  // namespace
}  // namespace gyre::testing
