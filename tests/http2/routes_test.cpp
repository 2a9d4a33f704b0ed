// What Cmds do over HTTP/2, seen through Gyre's own client and through real ones.

#include <unistd.h>

#include <thread>

#include <gyre/http_client.hpp>

#include "http/web_module.hpp"
#include "node/worker.hpp"
#include "push/chat_module.hpp"
#include "support/authority.hpp"
#include "support/frame_client.hpp"
#include "support/process.hpp"
#include "support/started.hpp"

namespace gyre::testing {
namespace {

constexpr std::string_view page = R"(<body><script>
  const socket = new WebSocket(`wss://${location.host}/chat?ann`);
  const events = new EventSource("/watch/hall");
  const opened = (each) => new Promise((done) => (each.onopen = done));
  events.onmessage = async (event) => {
    const echo = await (await fetch("/echo", {method: "POST", body: event.data})).text();
    const protocol = performance.getEntriesByType("navigation")[0].nextHopProtocol;
    fetch("/report", {method: "POST", body: `${protocol} ${echo}`});
  };
  Promise.all([opened(socket), opened(events)]).then(() => setInterval(() =>
    socket.send('{"event":"say","data":{"room":"hall","text":"hi"}}'), 100));
</script>)";

std::string report;
bool may_read = true;

Step<std::size_t> count_body(http::BodyStream body) {
  while (!may_read) {
    co_await sleep(1ms);
  }
  std::size_t total = 0;
  for (std::string_view piece; !(piece = co_await body.read()).empty();) {
    total += piece.size();
  }
  co_return total;
}

void whole_module(App& app) {
  report.clear();
  may_read = true;
  web_module(app);
  chat_module(app);
  app.cmd("GET /",
          [] { return http::Response{.content_type = "text/html", .body = std::string(page)}; });
  app.cmd("POST /report", [](http::Body body) { report = body.bytes; });
  app.cmd("PUT /count", count_body, {.max_body = 100'000'000});
  app.cmd("GET /mirror", [](http::Request request) {
    return fmt::format("{} {} {} {}", request.header("host").value_or(""), request.query(),
                       request.header("cookie").value_or(""),
                       request.tls() ? request.tls()->alpn : "plain");
  });
  app.cmd("GET /odd",
          [] { return http::Response{.headers = {{"Keep-Alive", "5"}, {"X-Mixed", " padded "}}}; });
  app.cmd("GET /afterwards", [](http::ReplyStream out) -> Step<> {
    out.start({.status = 204});
    co_await sleep(20ms);
    report = "went on";
  });
  app.cmd("GET /detour", [] { return http::Response::redirect("/hello"); });
  const auto guarded = app.group("/guarded").use([](http::Request request) -> Step<> {
    co_await sleep(1ms);
    if (!request.header("x-key")) {
      throw Error(Code::unauthenticated, "no key");
    }
  });
  guarded.use(http::Compression{});
  guarded.cmd("POST", [](Number input) { return std::string(input.n, 'x'); });
}

class Http2 : public ServiceTest {
 protected:
  void start_with_tls(const std::string& more = "") {
    const net::KeyPair pair = authority.emplace().issue("server");
    start(whole_module, fmt::format("listen = '0'\ntls.cert = '{}'\ntls.key = '{}'\n{}",
                                    pair.cert.text, pair.key.text, more));
  }

  std::string url(const std::string& path = "") const {
    return fmt::format("{}://{}{}", authority ? "https" : "http", address().to_string(), path);
  }

  http::Client client(http::ClientOptions options = {}) const {
    options.url = Secret(url());
    if (authority) {
      options.tls.ca = authority->certificate();
    } else {
      options.protocol = http::ClientProtocol::http2;
    }
    return http::Client(options);
  }

  std::string output_of(std::vector<std::string> command) {
    Process process(std::move(command));
    turn_until([&] { return process.has_ended(); });
    EXPECT_EQ(process.wait(), 0) << process.output();
    return process.output();
  }

  std::optional<Authority> authority;
};

TEST_F(Http2, ServesTheSameRoutesAsHttp1OnOnePort) {
  start(whole_module);
  const http::Client http2 = client();
  EXPECT_EQ(run(http2.get("/hello")).body, get("/hello").body);
  EXPECT_EQ(run(http2.get("/detour")).body, "Hello");
  EXPECT_EQ(run(http2.get("/stream/201")).body, "abc");
  EXPECT_EQ(run(http2.get("/status/304")).body, "");
  EXPECT_EQ(run(http2.get("/nowhere")).status, 404);
  EXPECT_EQ(run(http2.get("/hasty/5000")).status, 504);
  EXPECT_EQ(run(http2.remove("/large/1")).header("allow"), "GET, HEAD, OPTIONS");
  const http::ClientReply head = run(http2.send({.method = "HEAD", .target = "/large/5"}));
  EXPECT_EQ(head.header("content-length"), "5");
  EXPECT_EQ(head.body, "");
  const http::ClientReply odd = run(http2.get("/odd"));
  EXPECT_EQ(odd.header("x-mixed"), "padded");
  EXPECT_EQ(odd.header("keep-alive"), std::nullopt);
  const std::string large(1'000'000, 'x');
  EXPECT_TRUE(run(http2.send({.method = "POST", .target = "/echo", .body = large})).body == large);
  EXPECT_EQ(run(http2.send({.target = "/mirror?a=1",
                            .headers = {{"Host", "other"}, {"Cookie", "a=1"}, {"Cookie", "b=2"}}}))
                .body,
            "other a=1 a=1; b=2 plain");
  EXPECT_THAT(error_of(http2.get("/broken")).message(), HasSubstr("reset with INTERNAL_ERROR"));
  turn_until([&] { return connection_count() == 1; });
}

TEST_F(Http2, LetsACmdGoOnAfterAWholeReply) {
  start(whole_module);
  const http::Client http2 = client();
  EXPECT_EQ(run(http2.get("/afterwards")).status, 204);
  turn_until([] { return report == "went on"; });
}

TEST_F(Http2, SendsASafeRequestAgainIfAnIdleConnectionHasGone) {
  start(whole_module);
  const http::Client http2 = client();
  run(http2.get("/hello"));
  worker().connections().abort_all();
  EXPECT_EQ(run(http2.get("/hello")).body, "Hello");
}

// The budget runs out at each point of a write in turn, after which Steps start a turn late.
Step<> write_when_late(http::ReplyStream out) {
  Loop& loop = Context::current().loop();
  const std::string piece(Stream::congestion_threshold, 'x');
  for (int spent = 0; spent < 40; ++spent) {
    co_await yield();
    for (int count = 0; count < spent; ++count) {
      loop.over_budget();
    }
    std::this_thread::sleep_for(3ms);
    co_await out.write(piece);
  }
}

TEST_F(Http2, LosesNoWakeOnALoopThatIsOverItsBudget) {
  start([](App& app) { app.cmd("GET /", write_when_late); });
  for (const auto protocol : {http::ClientProtocol::http1, http::ClientProtocol::http2}) {
    const http::Client busy({.url = Secret(url()), .protocol = protocol});
    EXPECT_EQ(launch(loop, busy.get("/"))->result().body.size(), 40 * Stream::congestion_threshold);
  }
}

TEST_F(Http2, RunsGuardsAndCompresses) {
  start(whole_module);
  EXPECT_EQ(run(client().post("/guarded", Number{1})).status, 401);
  const http::Client keyed = client({.headers = {{"X-Key", Secret("1")}}});
  for (const int size : {5000, 500'000}) {
    const http::ClientReply reply = run(keyed.post("/guarded", Number{size}));
    EXPECT_TRUE(reply.header("content-encoding"));
    EXPECT_EQ(reply.body.size(), size);
  }
}

TEST_F(Http2, RunsRequestsSideBySideAndOpensAnotherConnectionOnlyWhenFull) {
  start(whole_module, "http.max_streams = 10");
  const http::Client http2 = client();
  std::vector<Step<http::ClientReply>> calls(25);
  std::ranges::generate(calls, [&] { return http2.get("/sleep/9000"); });
  const auto waiting = launch(loop, all(std::move(calls)));
  turn_until([] { return seen.started == 25; });
  EXPECT_EQ(run(http2.get("/hello")).body, "Hello");
  EXPECT_EQ(connection_count(), 3);
  waiting->cancel();
  EXPECT_EQ(waiting->failure(), Code::cancelled);
  turn_until([] { return seen.stopped_by == Code::cancelled; });
}

TEST_F(Http2, HoldsBackAnUploadAndADownloadThatAreNotReadButNothingElse) {
  start(whole_module);
  const http::Client http2 = client();
  may_read = false;
  int pieces = 0;
  const auto source = [&]() -> Step<std::string> {
    co_return std::string(++pieces <= 200 ? 100'000 : 0, 'x');
  };
  const auto upload = launch(loop, http2.send({"PUT", "/count", {}, {}, {}, source}));
  http::Download download = run(http2.open({.target = "/pieces/300"}));
  for (int count = 0; count < 50; ++count) {
    EXPECT_EQ(run(http2.get("/hello")).body, "Hello");
  }
  EXPECT_LT(pieces, 16);
  EXPECT_LT(seen.pieces, 24);
  may_read = true;
  EXPECT_EQ(upload->result().body, "20000000");
  std::size_t total = 0;
  for (std::string piece; !(piece = run(download.read())).empty();) {
    total += piece.size();
  }
  EXPECT_EQ(total, 300 << 16);
  EXPECT_EQ(connection_count(), 1);
  pieces = 0;
  EXPECT_EQ(run(http2.send({"PUT", "/small", {}, {}, {}, source})).status, 413);
}

TEST_F(Http2, GivesUpOnASilentServerAndNamesOneThatDoesNotSpeakIt) {
  start(whole_module);
  EXPECT_THAT(error_of(client({.timeout = 100ms}).get("/sleep/9000")).message(),
              HasSubstr("silent for 100ms"));
  stop();
  start_with_tls();
  const http::Client plain(
      {.url = Secret("http://" + address().to_string()), .protocol = http::ClientProtocol::http2});
  EXPECT_THAT(error_of(plain.get("/")).message(), HasSubstr("does not answer in HTTP/2"));
}

TEST_F(Http2, IsChosenByAlpnUnlessEitherEndDeclines) {
  start_with_tls();
  EXPECT_TRUE(run(client().get("/mirror")).body.ends_with(" h2"));
  EXPECT_TRUE(
      run(client({.protocol = http::ClientProtocol::http1}).get("/mirror")).body.ends_with("  "));
  stop();
  start_with_tls("tls.alpn = ['http/1.1']");
  const http::Client willing = client();
  EXPECT_TRUE(run(willing.get("/mirror")).body.ends_with(" http/1.1"));
  EXPECT_EQ(connection_count(), 1);
  EXPECT_EQ(error_of(client({.protocol = http::ClientProtocol::http2}).get("/")).code(),
            Code::unavailable);
}

TEST_F(Http2, CarriesServerSentEventsUntilTheServiceStops) {
  start(whole_module);
  const http::Client http2 = client();
  http::Download events = run(http2.open({.target = "/watch/hall"}));
  EXPECT_THAT(run(events.read()), HasSubstr("id: "));
  run(app().handle<Topic<Line>>("rooms")["hall"].publish({"ann", "hi"}));
  EXPECT_THAT(run(events.read()), HasSubstr(R"(data: {"from":"ann","text":"hi"})"));
  worker().drain();
  EXPECT_EQ(run(events.read()), "");
  turn_until([&] { return worker().is_drained(); });
}

TEST_F(Http2, WorksWithCurlNghttpAndH2load) {
  for (const bool has_tls : {false, true}) {
    stop();
    has_tls ? start_with_tls() : start(whole_module);
    EXPECT_EQ(output_of({"/usr/bin/curl", "-sSk", "--noproxy", "*", "-w", " %{http_version}", "-d",
                         "hi", has_tls ? "--http2" : "--http2-prior-knowledge", url("/echo")}),
              "hi 2");
    EXPECT_TRUE(output_of({"/usr/bin/nghttp", "-y", url("/large/300000")}).size() == 300'000);
    EXPECT_THAT(output_of({"/usr/bin/h2load", "-n2000", "-c4", "-m50", url("/sleep/1")}),
                HasSubstr("2000 2xx"));
  }
}

TEST_F(Http2, WorksWithChromiumWhoseWebSocketsStayOnHttp1) {
  start_with_tls();
  const TemporaryFolder profile;
  std::vector<std::string> command{"/usr/bin/chromium",
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-quic",
                                   "--no-first-run",
                                   "--no-proxy-server",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--disable-sync",
                                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                   "--ignore-certificate-errors",
                                   "--remote-debugging-port=0",
                                   "--user-data-dir=" + profile.path(),
                                   url("/")};
  if (geteuid() == 0) {
    command.emplace_back("--no-sandbox");
  }
  Process browser(command);
  turn_until([] { return !report.empty(); });
  EXPECT_EQ(report, R"(h2 {"from":"ann","text":"hi"})");
  browser.signal(SIGTERM);
  turn_until([&] { return browser.has_ended(); });
}

}  // namespace
}  // namespace gyre::testing
