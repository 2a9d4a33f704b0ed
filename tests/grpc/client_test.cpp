// The client against servers that misbehave, which are played frame by frame, and as a handle.

#include <sys/socket.h>

#include "grpc/grpc_test.hpp"
#include "net/sockets.hpp"

namespace gyre::testing {
namespace {

using namespace std::chrono;

class GrpcClient : public GrpcTest {
 protected:
  Echo::Client mocked(grpc::ClientOptions options = {}) const {
    options.url = "http://" + net::Address::local_of(listener.number()).to_string();
    options.policy.eject_after = 0;
    return Echo::Client(options);
  }

  FrameClient accept() {
    Descriptor socket;
    turn_until([&] {
      socket = Descriptor(accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC));
      return static_cast<bool>(socket);
    });
    return FrameClient::accepting(Client(std::move(socket), [this] { turn(); }));
  }

  static void answer(FrameClient& server, std::uint32_t stream, const std::string& body,
                     const h2::Fields& trailers = {{"grpc-status", "0"}}) {
    server.send_head(stream, grpc_head, false);
    server.send_body(stream, body, trailers.empty());
    server.send_head(stream, trailers);
  }

  static inline const h2::Fields grpc_head{{":status", "200"},
                                           {"content-type", "application/grpc"}};
  Descriptor listener = net::open_listener(net::Address::parse("0"), net::Delivery::stream);
};

TEST_F(GrpcClient, TurnsEachBadAnswerIntoAStatus) {
  using Play = std::function<void(FrameClient&, std::uint32_t)>;
  const auto answering = [](const std::string& body, const h2::Fields& trailers) -> Play {
    return [=](FrameClient& server, std::uint32_t id) { answer(server, id, body, trailers); };
  };
  const auto resetting = [](h2::Code code) -> Play {
    return [=](FrameClient& server, std::uint32_t id) {
      server.send_head(id, grpc_head, false);
      server.send_body(id, framed(text("a")), false);
      server.send({h2::reset, 0, id, h2::word(code)});
    };
  };
  const Play proxy = [](FrameClient& server, std::uint32_t id) {
    server.send_head(id, {{":status", "404"}, {"content-type", "text/html"}}, false);
    server.send_body(id, "<html>");
  };
  const h2::Fields ok{{"grpc-status", "0"}};
  const std::tuple<Play, StatusCode, const char*> cases[] = {
      {answering(framed(text("a")), {}), StatusCode::unknown, "without a status"},
      {answering(framed(text("a")), {{"a", "1"}}), StatusCode::unknown, "without a status"},
      {answering(framed(text("a")), {{"grpc-status", "99"}}), StatusCode::unknown, ""},
      {answering("", ok), StatusCode::internal, "none came"},
      {answering(framed("") + framed(""), ok), StatusCode::internal, "more came"},
      {answering(framed("abc").substr(0, 6), ok), StatusCode::internal, "inside a message"},
      {answering(framed("\xff"), ok), StatusCode::internal, "method's type"},
      {answering(framed(std::string(101, 'x')), ok), StatusCode::resource_exhausted,
       "limit is 100"},
      {answering("", {{"grpc-status", "3"}, {"grpc-message", "50%"}}), StatusCode::invalid_argument,
       "50%"},
      {resetting(h2::no_error), StatusCode::internal, "NO_ERROR"},
      {resetting(h2::cancel), StatusCode::cancelled, "CANCEL"},
      {proxy, StatusCode::unimplemented, "HTTP status 404"},
  };
  const Echo::Client echo = mocked({.max_message{100}});
  std::optional<FrameClient> server;
  for (const auto& [play, code, words] : cases) {
    const auto call = launch(loop, echo.Say(text("a")));
    if (!server) {
      server = accept();
    }
    play(*server, server->read(h2::data).stream);
    const grpc::Status status = status_from([&] { call->result(); });
    EXPECT_EQ(status.code, code) << words;
    EXPECT_THAT(status.message, HasSubstr(words));
  }
}

TEST_F(GrpcClient, SendsDeadlinesInEightDigitsAndResetsACallThatIsLate) {
  const Echo::Client echo = mocked({.timeout = forever});
  const auto first = launch(loop, echo.Say({}));
  FrameClient server = accept();
  EXPECT_FALSE(server.read(h2::headers).fields.contains("grpc-timeout"));
  const std::pair<Duration, const char*> cases[] = {
      {days(1), "86[0-9]{6}m"}, {days(30), "259[0-9]{4}S"}, {years(10), "52594[0-9]{2}M"}};
  for (const auto& [span, pattern] : cases) {
    const auto call = launch(loop, timeout(span, echo.Say({})));
    EXPECT_THAT(server.read(h2::headers).fields["grpc-timeout"], ::testing::MatchesRegex(pattern));
  }
  server.settle();
  const auto late = launch(loop, echo.Say({}, {.timeout = 100ms}));
  EXPECT_THAT(server.read(h2::headers).fields["grpc-timeout"],
              ::testing::MatchesRegex("(100|[0-9]{1,2})m"));
  EXPECT_EQ(server.read(h2::reset).word_at(0), h2::cancel);
  EXPECT_EQ(status_from([&] { late->result(); }).code, StatusCode::deadline_exceeded);
}

TEST_F(GrpcClient, SendsAgainWhatAGoawayLeftUnreadButNotWhatMayHaveRun) {
  const Echo::Client echo = mocked();
  const grpc::CallOptions unsafe{.is_safe = false};
  const auto taken = launch(loop, echo.Say(text("taken"), unsafe));
  std::optional old = accept();
  old->read(h2::data);
  const auto crossed = launch(loop, echo.Say(text("crossed"), unsafe));
  auto stream = run(echo.Chat());
  run(stream.write(text("streamed")));
  old->settle();
  old->send({h2::goaway, 0, 0, h2::word(1) + h2::word(h2::no_error)});
  FrameClient next = accept();
  EXPECT_EQ(next.read(h2::data).payload, framed(text("crossed")));
  answer(next, 1, framed(text("again")));
  EXPECT_EQ(crossed->result().text(), "again");
  const auto reading = launch(loop, stream.read());
  EXPECT_EQ(next.read(h2::data).payload, framed(text("streamed")));
  answer(next, 3, framed(text("too")));
  EXPECT_EQ(reading->result()->text(), "too");
  EXPECT_FALSE(run(stream.write(text("unwanted"))));
  old.reset();
  EXPECT_EQ(taken->failure(), Code::outcome_unknown);
}

TEST_F(GrpcClient, FindsADeadConnectionByPing) {
  const Echo::Client echo = mocked({.ping_after = 20ms, .ping_timeout = 200ms});
  const auto call = launch(loop, echo.Say({}, {.is_safe = false}));
  FrameClient server = accept();
  server.send({h2::ping, h2::ack, 0, server.read(h2::ping).payload});
  EXPECT_EQ(server.read(h2::ping).type, h2::ping);
  EXPECT_EQ(status_from([&] { call->result(); }).message, "the connection was lost");
}

TEST_F(GrpcClient, RefusesBadMetadataAndSettings) {
  for (const grpc::Metadatum& bad :
       grpc::Metadata{{"a", "1\r\nb: 2"}, {"a b", "1"}, {"grpc-timeout", "1S"}, {":path", "/"}}) {
    EXPECT_THAT(error_of(mocked().Say({}, {.metadata = {bad}})).message(), HasSubstr("metadata"));
  }
  const std::pair<grpc::ClientOptions, const char*> cases[] = {
      {{.url = "localhost:50051"}, "expected a url"},
      {{.url = "http://a/path"}, "expected a url"},
      {{.url = "http://a", .server_name = "b"}, "https"},
      {{.url = "http://a", .timeout = 0ms}, "above 0"},
      {{.url = "http://a", .policy = {.endpoints = {"http://b:1"}}}, "host:port"},
      {{.url = "http://a", .policy = {.attempts = 0}}, "attempts"},
  };
  for (const auto& [options, words] : cases) {
    EXPECT_THAT(error_from([&] { Echo::Client{options}; }).message(), HasSubstr(words));
  }
}

struct Greet {
  bench::Echo::Client echo;  // [grpc_client.echo]

  Step<std::string> operator()(http::Request request) const {
    bench::Text text;
    text.set_text(request.parameter("name"));
    co_return (co_await echo.Say(text)).text();
  }
};

Step<> converse(bench::Echo::Client echo, std::vector<std::string>& heard) {
  auto stream = co_await echo.Chat();
  co_await stream.write(text("Hello"));
  stream.end();
  while (const auto reply = co_await stream.read()) {
    heard.push_back(reply->text());
  }
}

TEST_F(GrpcClient, IsAHandleWhoseCallsCarryItsCmdsDeadlineButNotItsVerdicts) {
  start([](App& app) {
    app.rpc(Echo::Say, [](const Text& asked, http::Request request) {
      if (asked.text() == "stranger") {
        throw Error(Code::unauthenticated, "the token has expired");
      }
      return text(
          fmt::format("{} {}", *request.header("authorization"), *request.header("grpc-timeout")));
    });
    app.rpc(Echo::Chat, [](grpc::Reader<Text> in, grpc::Writer<Text> out) -> Step<> {
      co_await out.write((co_await in.read()).value());
    });
  });
  std::vector<std::string> heard;
  run(converse(client(), heard));
  EXPECT_THAT(heard, ElementsAre("Hello"));
  const std::string settings =
      fmt::format("[grpc_client.echo]\nurl = 'http://{}'\ntoken = 'abc'", address().to_string());
  const SetAside called = set_aside();
  const auto module = [](App& app) { app.cmd<Greet>("GET /{name}", {.timeout = 9s}); };
  EXPECT_THAT(refusal_of(module), HasSubstr("grpc_client.echo"));
  start(module, settings);
  EXPECT_THAT(get("/ann").body, ::testing::MatchesRegex("Bearer abc [0-9]{4}m"));
  const Reply refused = get("/stranger");
  EXPECT_EQ(refused.status, 500);
  EXPECT_THAT(refused.body, Not(HasSubstr("expired")));
}

}  // namespace
}  // namespace gyre::testing
