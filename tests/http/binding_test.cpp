#include <stdexcept>

#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

struct Item {
  std::string name;
  double price;
};

struct Order {
  int id;
  std::string customer;
  int limit = 10;
  std::optional<bool> is_gift;
  std::vector<std::string> tag;
  std::vector<Item> items;
};

struct Text {
  std::string text;
};

Order as_function(const Order& order) {
  return order;
}

struct Numberer {
  int count = 0;
  int operator()() { return ++count; }
};

void cmds(App& app) {
  app.cmd("/orders/{id}", as_function);
  app.cmd<Numberer>("GET /number");
  app.cmd("POST /list", [](const std::vector<int>& numbers) { return numbers.size(); });
  app.cmd("GET /nothing", [] {});
  app.cmd("GET /absent", [] { return std::optional<Item>(); });
  app.cmd("GET /present", []() -> Step<std::optional<Text>> { co_return Text{"here"}; });
  app.cmd("GET /created", [] {
    auto response = http::Response::json(201, Item{"pen", 1.5});
    response.headers = {{"Location", "/pen"}, {"X-Twice", "1"}, {"X-Twice", "2"}};
    return response;
  });
  app.cmd("GET /header", [](Text input) { return http::Response{.headers = {{"X", input.text}}}; });
  app.cmd("GET /name", [](Text input) { return http::Response{.headers = {{input.text, "1"}}}; });
  app.cmd("GET /throw", [] { throw std::runtime_error("the password is hunter2"); });
  app.cmd("GET /throw-later", []() -> Step<> {
    co_await sleep(1ms);
    throw 42;
  });
  app.cmd("GET /conflict", [] { throw Error(Code::conflict, "the name is \"taken\"", "name"); });
  app.cmd("/later/{text}",
          [](const Text& input, http::Request request,
             http::Body body) -> Step<std::vector<std::string>> {
            co_await sleep(20ms);
            co_return std::vector<std::string>{
                input.text,
                std::string(request.method()),
                std::string(request.path()),
                std::string(request.query()),
                std::string(request.header("x-NAME").value_or("none")),
                std::string(request.headers().at(0).name),
                request.client_address(),
                std::string(body.bytes)};
          });
}

class Bindings : public ServiceTest {
 protected:
  Bindings() { start(cmds); }

  Reply post(std::string_view target, std::string_view body,
             std::string_view type = "application/json") {
    return connect().ask("POST", target, body, "Content-Type: " + std::string(type) + "\r\n");
  }
};

TEST_F(Bindings, FillOneStructFromPathQueryAndBody) {
  const Reply reply = post("/orders/7?limit=3&tag=a+b&tag[]=%C3%A9&other=100%",
                           R"({"customer":"Ann","items":[{"name":"pen","price":1.5}]})");
  EXPECT_EQ(reply.header("content-type"), "application/json");
  EXPECT_EQ(reply.body, R"({"id":7,"customer":"Ann","limit":3,"is_gift":null,"tag":["a b","é"],)"
                        R"("items":[{"name":"pen","price":1.5}]})");
}

TEST_F(Bindings, LetNeitherBodyNorQueryOverrideThePath) {
  EXPECT_THAT(post("/orders/7?id=8&customer=Query", R"({"id":9,"customer":"Body"})").body,
              HasSubstr(R"({"id":7,"customer":"Body","limit":10)"));
}

TEST_F(Bindings, NameTheFieldThatIsAtFault) {
  const auto expect_fault = [](const Reply& reply, const std::string& field) {
    EXPECT_EQ(reply.status, 400);
    EXPECT_EQ(reply.header("content-type"), "application/problem+json");
    EXPECT_THAT(reply.body, HasSubstr(R"("field":")" + field + '"'));
  };
  expect_fault(get("/orders/x?customer=a"), "id");
  expect_fault(get("/orders/99999999999?customer=a"), "id");
  expect_fault(get("/orders/1"), "customer");
  expect_fault(get("/orders/1?customer=%FF"), "customer");
  expect_fault(get("/orders/1?customer=a&customer=b"), "customer");
  expect_fault(get("/orders/1?customer=a&is_gift=maybe"), "is_gift");
  expect_fault(post("/orders/1", R"({"customer":"a","items":[{"name":"b","price":"c"}]})"),
               "items[0].price");
}

TEST_F(Bindings, RefuseABodyThatIsNotJson) {
  EXPECT_EQ(post("/orders/1", "{").status, 400);
  const Reply form = post("/orders/1", "{}", "text/plain");
  EXPECT_EQ(form.status, 415);
  EXPECT_THAT(form.body, HasSubstr("Content-Type: application/json"));
  EXPECT_EQ(post("/list", "[1,2]", "Application/JSON; charset=utf-8").body, "2");
}

TEST_F(Bindings, TurnEachKindOfResultIntoAReply) {
  EXPECT_EQ(get("/number").body, "1");
  EXPECT_EQ(get("/number").body, "2");
  EXPECT_EQ(get("/nothing").status, 204);
  EXPECT_EQ(get("/absent").status, 404);
  EXPECT_EQ(get("/present").body, R"({"text":"here"})");
  const Reply created = get("/created");
  EXPECT_EQ(created.status, 201);
  EXPECT_EQ(created.header("location"), "/pen");
  EXPECT_EQ(created.header("x-twice"), "1, 2");
  EXPECT_EQ(created.body, R"({"name":"pen","price":1.5})");
}

TEST_F(Bindings, LetNoTextForgeAHeader) {
  const LogCapture log;
  EXPECT_EQ(get("/header?text=fine").header("x"), "fine");
  for (const char* target : {"/header?text=a%0D%0ASet-Cookie:+b", "/name?text=a:+b%0Ac",
                             "/name?text=Content-Length", "/name?text="}) {
    EXPECT_EQ(get(target).status, 500) << target;
  }
}

TEST_F(Bindings, LogAnExceptionShowNoneOfItAndKeepTheConnection) {
  LogCapture log;
  Client client = connect();
  const Reply reply = client.get("/throw");
  EXPECT_EQ(reply.body, R"({"status":500,"title":"Internal Server Error","code":"internal"})");
  EXPECT_EQ(client.get("/throw-later").status, 500);
  EXPECT_EQ(client.get("/number").status, 200);
  EXPECT_THAT(log.text(), HasSubstr("hunter2"));
  EXPECT_THAT(log.text(), HasSubstr("GET /throw-later"));
}

TEST_F(Bindings, ShowTheClientAnErrorThatIsItsOwn) {
  EXPECT_EQ(get("/conflict").body, R"({"status":409,"title":"Conflict","code":"conflict",)"
                                   R"("detail":"the name is \"taken\"","field":"name"})");
}

TEST_F(Bindings, KeepTheRequestIntactAcrossAWait) {
  Client waiting = connect();
  waiting.send(request("PUT", "/later/a%20b?q=1", "payload", "X-Name:  Ann \r\n"));
  Client other = connect();
  for (int count = 0; count < 100; ++count) {
    other.get("/" + std::string(200, 'x'));
  }
  EXPECT_EQ(waiting.read_reply().body,
            R"(["a b","PUT","/later/a%20b","q=1","Ann","Host","127.0.0.1","payload"])");
}

}  // namespace
}  // namespace gyre::testing
