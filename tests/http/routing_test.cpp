#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

using Routes = ServiceTest;

void routes(App& app) {
  app.cmd("/files/{*rest}",
          [](http::Request request) { return "any " + request.parameter("rest"); });
  app.cmd("GET /files/{name}",
          [](http::Request request) { return "one " + request.parameter("name"); });
  app.cmd("GET /files/index", [] { return "index"; });
  app.cmd("GET /users/{id}/posts", [] { return "posts"; });
  app.cmd("GET /users/me/likes", [] { return "likes"; });
  app.cmd("DELETE /users/me/posts", [] {});
  app.cmd("GET /café", [] { return "coffee"; });
  app.cmd("GET /", [] { return "root"; });
}

TEST_F(Routes, PreferALiteralThenAParameterThenAWildcard) {
  start(routes);
  Client client = connect();
  EXPECT_EQ(client.get("/").body, "root");
  EXPECT_EQ(client.get("/files/index").body, "index");
  EXPECT_EQ(client.get("/files/a%2Fb+c?x").body, "one a/b+c");
  EXPECT_EQ(client.get("/files/a/b/").body, "any a/b/");
  EXPECT_EQ(client.get("/files/").body, "any ");
  EXPECT_EQ(client.ask("PUT", "/files/index").body, "any index");
  EXPECT_EQ(client.get("/users/me/posts").body, "posts");
  EXPECT_EQ(client.get("/caf%C3%A9").body, "coffee");
}

TEST_F(Routes, AnswerAnUnknownPathWith404) {
  start(routes);
  Client client = connect();
  for (const char* target :
       {"/files", "/users//posts", "/users/1/posts/", "//", "/USERS/1/posts"}) {
    const Reply reply = client.get(target);
    EXPECT_EQ(reply.status, 404) << target;
    EXPECT_EQ(reply.header("content-type"), "application/problem+json");
  }
}

TEST_F(Routes, AnswerAnUnknownMethodWith405AndTheMethodsThatWork) {
  start(routes);
  Client client = connect();
  const Reply refused = client.ask("POST", "/users/me/posts", "ignored");
  EXPECT_EQ(refused.status, 405);
  EXPECT_EQ(refused.header("allow"), "DELETE, GET, HEAD, OPTIONS");
  const Reply options = client.ask("OPTIONS", "/");
  EXPECT_EQ(options.status, 204);
  EXPECT_EQ(options.header("allow"), "GET, HEAD, OPTIONS");
  EXPECT_EQ(client.ask("OPTIONS", "*").status, 204);
}

TEST_F(Routes, FindEachOfAThousand) {
  start([](App& app) {
    for (int number = 0; number < 1000; ++number) {
      app.cmd("GET /r" + std::to_string(number * 7919 % 1000),
              [number] { return number * 7919 % 1000; });
    }
  });
  Client client = connect();
  for (int number = 0; number < 1000; number += 7) {
    ASSERT_EQ(client.get("/r" + std::to_string(number)).body, std::to_string(number));
  }
}

struct ById {
  int id;
};

TEST_F(Routes, ThatAreMalformedRefuseTheModule) {
  static std::string route;
  const auto refusal = [&](const char* text) {
    route = text;
    return refusal_of([](App& app) { app.cmd(route, [](ById input) { return input.id; }); });
  };
  EXPECT_THAT(refusal("get /a"), HasSubstr(R"(should look like "GET /path")"));
  EXPECT_THAT(refusal("GET a"), HasSubstr("should look like"));
  EXPECT_THAT(refusal("GET /a/:id"), HasSubstr("written {name}"));
  EXPECT_THAT(refusal("GET /a{id}"), HasSubstr("whole segment"));
  EXPECT_THAT(refusal("GET /{}"), HasSubstr("plain name"));
  EXPECT_THAT(refusal("GET /a?id"), HasSubstr("query"));
  EXPECT_THAT(refusal("GET /{*id}/a"), HasSubstr("has to come last"));
  EXPECT_THAT(refusal("GET /{id}/{id}"), HasSubstr("twice"));
  EXPECT_THAT(refusal("GET /{di}"),
              HasSubstr("parameter di, but gyre::testing::ById has no field"));
}

TEST_F(Routes, ThatTakeTheSameRequestsRefuseTheModule) {
  EXPECT_THAT(refusal_of([](App& app) {
                app.cmd("GET /{a}", [] {});
                app.cmd("GET /{b}", [] {});
              }),
              HasSubstr(R"("GET /{a}" and "GET /{b}")"));
}

}  // namespace
}  // namespace gyre::testing
