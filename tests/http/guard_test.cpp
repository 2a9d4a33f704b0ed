#include <expected>

#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

using ::testing::HasSubstr;

struct Member {
  std::string name;
};

struct Moderator {
  std::string name;
};

gyre::Step<Member> sign_in(gyre::http::Request request, gyre::http::ReplyHeaders headers) {
  co_await sleep(1ms);
  const auto token = request.header("Authorization");
  if (!token) {
    headers.set("WWW-Authenticate", "Bearer");
    throw gyre::Error(gyre::Code::unauthenticated, "sign in first");
  }
  co_return Member{std::string(*token)};
}

Moderator moderators_only(http::Guarded<Member> member) {
  if (member->name != "ada") {
    throw Error(Code::permission_denied, "this is for moderators");
  }
  return {member->name};
}

struct PerMember {
  gyre::http::RateLimit posts;  // [rate_limit.posts]

  gyre::Step<> operator()(gyre::http::Request request, gyre::http::Guarded<Member> member) const {
    return posts.count(request, member->name);
  }
};

int guarded_runs = 0;

void guarded_routes(App& app) {
  guarded_runs = 0;
  auto api = app.group("/api");
  api.use([](gyre::http::ReplyHeaders headers) { headers.set("Cache-Control", "no-store"); });
  api.cmd("GET /status", [] { return "up"; });

  auto members = api.group().use(sign_in);
  members.cmd("GET /me", [](gyre::http::Guarded<Member> member) { return member->name; });

  members.cmd("POST /echo",
              [](http::Body body) {
                ++guarded_runs;
                return body.bytes;
              },
              {.max_body = 10});
  members.cmd("GET /later", [](http::Guarded<Member> member, http::ReplyStream out) -> Step<> {
    co_await sleep(5ms);
    co_await out.write(member->name);
  });
  members.cmd("GET /soon", []() -> Step<std::string> { co_return "now"; });
  members.group("/admin").use(moderators_only).cmd("GET", [](http::Guarded<Moderator> moderator) {
    return moderator->name;
  });
  api.cmd("GET /cached", [] { return http::Response{.headers = {{"cache-control", "public"}}}; });
  api.cmd("GET /fault", [] { throw Error(Code::internal, "broken"); });
  api.cmd("GET /forge", [](http::ReplyHeaders headers) { headers.add("X", "a\r\nY: b"); });

  app.group("/page")
      .use([](http::Request request) -> std::expected<Member, http::Response> {
        if (request.query().empty()) {
          return std::unexpected(http::Response{.status = 303, .headers = {{"Location", "/in"}}});
        }
        return Member{std::string(request.query())};
      })
      .cmd("GET", [](http::Guarded<Member> member) { return member->name; });
  app.group("/stuck")
      .use([]() -> Step<> {
        ++guarded_runs;
        co_await sleep(1h);
      })
      .cmd("GET", [] {}, {.timeout = 20ms});
}

constexpr std::string_view as_ada = "Authorization: ada\r\n";
constexpr std::string_view as_bob = "Authorization: bob\r\n";

using Guards = ServiceTest;

TEST_F(Guards, YieldValuesToLaterGuardsAndCmds) {
  start(guarded_routes);
  Client client = connect();
  EXPECT_EQ(client.ask("GET", "/api/me", "", as_bob).body, "bob");
  EXPECT_EQ(client.ask("GET", "/api/soon", "", as_bob).body, "now");
  EXPECT_EQ(client.ask("GET", "/api/admin", "", as_ada).body, "ada");
  EXPECT_EQ(client.ask("GET", "/api/admin", "", as_bob).status, 403);
  EXPECT_EQ(client.get("/api/admin").status, 401);
  EXPECT_EQ(client.get("/api/status").body, "up");
}

TEST_F(Guards, MayAnswerInPlaceOfTheCmd) {
  start(guarded_routes);
  EXPECT_EQ(get("/page").header("location"), "/in");
  EXPECT_EQ(get("/page?eve").body, "eve");
}

TEST_F(Guards, SetHeadersOnEveryKindOfReply) {
  const LogCapture log;
  start(guarded_routes);
  Client client = connect();
  for (const char* path : {"/api/status", "/api/later", "/api/fault", "/api/admin"}) {
    EXPECT_EQ(client.ask("GET", path, "", as_bob).header("cache-control"), "no-store") << path;
  }
  EXPECT_EQ(client.get("/api/me").header("www-authenticate"), "Bearer");
  EXPECT_EQ(client.get("/api/cached").header("cache-control"), "public");
  EXPECT_EQ(client.get("/api/forge").status, 500);
  EXPECT_EQ(client.get("/page?eve").header("cache-control"), "(absent)");
  const Reply large = client.ask("POST", "/api/echo", "far too much to take", as_bob);
  EXPECT_EQ(large.status, 413);
  EXPECT_EQ(large.header("cache-control"), "no-store");
}

TEST_F(Guards, KeepPipelinedRequestsAndTheirBodiesApart) {
  start(guarded_routes);
  Client client = connect();
  client.send(request("POST", "/api/echo", "refused") +
              request("POST", "/api/echo", "one", as_ada) +
              request("GET", "/api/later", "", as_bob) + request("GET", "/api/status"));
  client.end_output();
  EXPECT_EQ(client.read_reply().status, 401);
  EXPECT_EQ(client.read_reply().body, "one");
  EXPECT_EQ(client.read_reply().body, "bob");
  EXPECT_EQ(client.read_reply().body, "up");
  EXPECT_EQ(guarded_runs, 1);
}

TEST_F(Guards, DecideBeforeTheClientIsAskedForItsBody) {
  start(guarded_routes);
  const std::string waiting = "Expect: 100-continue\r\nContent-Length: 2\r\n";
  const Reply refused = connect().ask("POST", "/api/echo", "", waiting);
  EXPECT_EQ(refused.status, 401);
  EXPECT_EQ(refused.header("connection"), "close");

  Client client = connect();
  client.send(request("POST", "/api/echo", "", waiting + std::string(as_ada)));
  EXPECT_EQ(client.read_through("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("hi");
  EXPECT_EQ(client.read_reply().body, "hi");
}

TEST_F(Guards, HaveTheRoutesDeadlineAndEndWithTheirClient) {
  const LogCapture log;
  start(guarded_routes);
  EXPECT_EQ(get("/stuck").status, 504);
  Client client = connect();
  client.send(request("GET", "/stuck"));
  turn_until([] { return guarded_runs == 2; });
  client.reset();
  turn_until([&] { return connection_count() == 0; });
}

TEST_F(Guards, MistakesRefuseTheModule) {
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("GET /", [](http::Guarded<Member>) {}); }),
              HasSubstr("no earlier guard returns gyre::testing::Member"));
  EXPECT_THAT(refusal_of([](App& app) {
                app.group("/a").use(moderators_only).use(sign_in).cmd("GET", [] {});
              }),
              HasSubstr(R"("GET /a" takes http::Guarded<gyre::testing::Member>)"));
  EXPECT_THAT(refusal_of([](App& app) {
                auto group = app.group("/a");
                group.cmd("GET /b", [] {});
                group.use(sign_in);
              }),
              HasSubstr("comes after a route"));
  EXPECT_THAT(refusal_of([](App& app) { app.group().use([](http::Body) {}); }),
              HasSubstr("may take only"));
  EXPECT_THAT(refusal_of([](App& app) { app.group("/a/"); }), HasSubstr("should look like"));
  EXPECT_THAT(refusal_of([](App& app) { app.group("/a").cmd("GET b", [] {}); }),
              HasSubstr("should look like"));
  EXPECT_THAT(refusal_of([](App& app) { app.group().use(http::RateLimit("none")); }),
              HasSubstr("rate_limit.none must be above 0"));
  EXPECT_THAT(refusal_of([](App& app) {
                app.group().use(http::Cors({.origins = {"*"}, .credentials = true}));
              }),
              HasSubstr("cannot go with credentials"));
  EXPECT_THAT(refusal_of([](App& app) { app.group().use(http::Cors({{"https://a.example/"}})); }),
              HasSubstr("with no path"));
}

void ready_made(App& app) {
  auto api = app.group("/api")
                 .use(gyre::http::RequestIds())
                 .use(gyre::http::Cors({.origins = {"https://app.example"}, .credentials = true}))
                 .use(gyre::http::RateLimit("api", {.requests = 100, .per = 1min}));
  api.cmd("GET /id", [](http::Request request) { return request.id(); });
  api.cmd("GET /address", [](http::Request request) { return request.client_address(); });
  api.cmd("GET /fault", [] { throw Error(Code::internal, "broken"); });
  api.group().use(sign_in).cmd("PUT /name", [] {});
  app.group("/open")
      .use(sign_in)
      .use(http::Cors({.origins = {"*"}, .exposed = {"ETag"}}))
      .cmd("", [] {});
  app.cmd("PUT /private", [] {});
}

std::string preflight_from(std::string_view origin) {
  return "Origin: " + std::string(origin) + "\r\nAccess-Control-Request-Method: PUT\r\n";
}

TEST_F(Guards, CorsAnswersPreflightsAheadOfOtherGuards) {
  start(ready_made);
  Client client = connect();
  const Reply allowed =
      client.ask("OPTIONS", "/api/name", "", preflight_from("https://app.example"));
  EXPECT_EQ(allowed.status, 204);
  EXPECT_EQ(allowed.header("access-control-allow-origin"), "https://app.example");
  EXPECT_EQ(allowed.header("access-control-allow-methods"), "PUT");
  EXPECT_EQ(allowed.header("access-control-allow-headers"), "Authorization, Content-Type");
  EXPECT_EQ(allowed.header("access-control-allow-credentials"), "true");
  EXPECT_EQ(client.ask("OPTIONS", "/open", "", preflight_from("https://any.example")).status, 204);
  for (const char* origin : {"https://app.example.org", "http://app.example", "null"}) {
    const Reply refused = client.ask("OPTIONS", "/api/name", "", preflight_from(origin));
    EXPECT_EQ(refused.status, 403);
    EXPECT_EQ(refused.header("access-control-allow-origin"), "(absent)");
  }
  EXPECT_EQ(client.ask("OPTIONS", "/private", "", preflight_from("https://app.example"))
                .header("access-control-allow-origin"),
            "(absent)");
}

TEST_F(Guards, CorsMarksRepliesForListedOriginsOnly) {
  start(ready_made);
  Client client = connect();
  const Reply error = client.ask("PUT", "/api/name", "", "Origin: https://app.example\r\n");
  EXPECT_EQ(error.status, 401);
  EXPECT_EQ(error.header("access-control-allow-origin"), "https://app.example");
  const Reply other = client.ask("GET", "/api/id", "", "Origin: https://other.example\r\n");
  EXPECT_EQ(other.header("access-control-allow-origin"), "(absent)");
  EXPECT_EQ(other.header("vary"), "Origin");
  const Reply open = client.ask("GET", "/open", "", as_ada);
  EXPECT_EQ(open.header("access-control-allow-origin"), "*");
  EXPECT_EQ(open.header("access-control-expose-headers"), "ETag");
}

constexpr const char* behind_proxies = "[http]\ntrusted_proxies = ['127.0.0.1', '10.0.0.0/8']\n";

TEST_F(Guards, ClaimsOfAnUntrustedPeerAreIgnored) {
  const LogCapture log;
  start(ready_made);
  const std::string_view claims = "X-Request-Id: mine\r\nX-Forwarded-For: 192.0.2.1\r\n";
  const Reply named = connect().ask("GET", "/api/id", "", claims);
  EXPECT_EQ(named.body.size(), 32U);
  EXPECT_EQ(named.header("x-request-id"), named.body);
  EXPECT_NE(get("/api/id").body, named.body);
  EXPECT_EQ(connect().ask("GET", "/api/address", "", claims).body, "127.0.0.1");
  const std::string failed = get("/api/fault").header("x-request-id");
  EXPECT_THAT(log.text(), HasSubstr(R"("request_id":")" + failed));
}

TEST_F(Guards, TrustedProxiesAreBelievedAsFarAsTheFirstStranger) {
  start(ready_made, behind_proxies);
  Client client = connect();
  const auto address_by = [&](const std::string& list) {
    return client.ask("GET", "/api/address", "", "X-Forwarded-For: " + list + "\r\n").body;
  };
  EXPECT_EQ(address_by("192.0.2.9, 192.0.2.1, 10.1.1.1"), "192.0.2.1");
  EXPECT_EQ(address_by("192.0.2.9\r\nX-Forwarded-For: 192.0.2.2:4711"), "192.0.2.2");
  EXPECT_EQ(address_by("[2001:db8::1]:80"), "2001:db8::1");
  EXPECT_EQ(address_by("192.0.2.9, unknown, 10.1.1.1"), "10.1.1.1");
  EXPECT_EQ(client.ask("GET", "/api/id", "", "X-Request-Id: edge-1\r\n").body, "edge-1");
  EXPECT_EQ(client.ask("GET", "/api/id", "", "X-Request-Id: a \"b\"\r\n").body.size(), 32U);
  for (const auto& [sent, kept] : {std::pair{128U, 128U}, {129U, 32U}}) {
    const std::string header = "X-Request-Id: " + std::string(sent, 'x') + "\r\n";
    EXPECT_EQ(client.ask("GET", "/api/id", "", header).body.size(), kept);
  }
}

TEST_F(Guards, RateLimitCountsEachClientInTheWorkerThatOwnsIt) {
  start(ready_made, std::string(behind_proxies) + "[rate_limit.api]\nrequests = 2\nper = '1h'", 3);
  Client client = connect();
  const auto ask_from = [&](const std::string& address) {
    return client.ask("GET", "/api/id", "", "X-Forwarded-For: " + address + "\r\n");
  };
  for (int host = 1; host <= 12; ++host) {
    const std::string address = "192.0.2." + std::to_string(host);
    EXPECT_EQ(ask_from(address).status, 200);
    EXPECT_EQ(ask_from(address).status, 200);
    const Reply refused = ask_from(address);
    EXPECT_EQ(refused.status, 429);
    EXPECT_NEAR(std::stoi(refused.header("retry-after")), 1800, 60);
  }
  EXPECT_EQ(session_count(), 12U);
  swap_to(ready_made);
  EXPECT_EQ(ask_from("192.0.2.1").status, 429);
  EXPECT_EQ(ask_from("::ffff:192.0.2.1").status, 429);
  EXPECT_EQ(ask_from("2001:db8::1").status, 200);
  EXPECT_EQ(ask_from("2001:db8::2").status, 200);
  EXPECT_EQ(ask_from("2001:db8::3").status, 429);
}

TEST_F(Guards, RateLimitByAnyKeyRefillsAndIsThenForgotten) {
  start([](App& app) { app.group().use(sign_in).use<PerMember>().cmd("POST /", [] {}); },
        "[rate_limit.posts]\nrequests = 20\nburst = 1");
  Client client = connect();
  turn_until([&] { return client.ask("POST", "/", "", as_ada).header("retry-after") == "1"; });
  EXPECT_EQ(client.ask("POST", "/", "", "Authorization: " + std::string(9000, 'b') + "\r\n").status,
            204);
  turn_until([&] { return client.ask("POST", "/", "", as_ada).status == 204; });
  turn_until([&] { return session_count() == 0; });
}

}  // namespace
}  // namespace gyre::testing
