// The code that the manual shows, where the examples do not have it.

#include "support/service_test.hpp"

namespace {

using namespace std::chrono_literals;
using Manual = gyre::testing::ServiceTest;

enum class Colour { red, blue };

struct Search {
  std::string query;             // required
  int offset = 0;                // has a default
  std::optional<Colour> colour;  // may be absent
  gyre::Duration timeout{250};   // "250ms"
};

class Version {
 public:
  std::string save() const { return "v" + std::to_string(number_); }
  static Version load(const std::string& saved) { return Version(std::stoi(saved.substr(1))); }

  Version() = default;
  explicit Version(int number) : number_(number) {}

 private:
  int number_ = 0;
};

struct Keywords {
  enum class Mode { auto_, manual };
  Mode default_ = Mode::auto_;
};

TEST_F(Manual, Data) {
  const auto search = gyre::from_json<Search>(R"({"query": "pen", "colour": "blue"})");
  const std::string json = gyre::to_json(search);
  EXPECT_EQ(json, R"({"query":"pen","offset":0,"colour":"blue","timeout":"250ms"})");
  EXPECT_EQ(gyre::to_json(gyre::from_json<Version>(R"("v2")")), R"("v2")");
  EXPECT_EQ(gyre::to_json(Keywords{}), R"({"default":"auto"})");
}

struct Name {
  std::string name;
};

void web(gyre::App& app) {
  app.cmd("GET /hello/{name}", [](const Name& request) { return "Hello, " + request.name; });

  app.cmd("POST /users", [](const Name& user) {
    auto response = gyre::http::Response::json(201, user);
    response.headers.push_back({"Location", "/users/1"});
    return response;
  });

  app.cmd("PUT /blob", [](gyre::http::Body body) { return body.bytes.size(); },
          {.max_body = 50'000'000});

  app.cmd("GET /countdown", [](gyre::http::ReplyStream out) -> gyre::Step<> {
    for (const char* word : {"3\n", "2\n", "1\n"}) {
      co_await out.write(word);
      co_await gyre::sleep(10ms);
    }
  });
}

TEST_F(Manual, Cmds) {
  start(web);
  EXPECT_EQ(get("/hello/Ann").body, "Hello, Ann");
  EXPECT_EQ(connect().ask("POST", "/users", R"({"name":"Ann"})").status, 201);
  EXPECT_EQ(connect().ask("PUT", "/blob", std::string(2'000'000, 'b')).body, "2000000");
  EXPECT_EQ(get("/countdown").body, "3\n2\n1\n");
}

gyre::Step<int> price_of(std::string item) {
  co_await gyre::sleep(1ms);
  co_return static_cast<int>(item.size());
}

gyre::Step<int> total(std::vector<std::string> items) {
  int sum = 0;
  gyre::Scope scope;
  for (const std::string& item : items) {
    scope.spawn([&sum, item]() -> gyre::Step<> {
      const int price = co_await price_of(item);
      sum += price;
    });
  }
  co_await scope.join();
  co_return sum;
}

TEST_F(Manual, Steps) {
  EXPECT_EQ(run(total({"pen", "paper"})), 8);
}

struct Gate {
  bool is_open = false;

  void open() { is_open = true; }
  gyre::Step<> wait() const {
    while (!is_open) {
      co_await gyre::sleep(5ms);
    }
  }
};

TEST_F(Manual, Sessions) {
  start([](gyre::App& app) {
    app.session<Gate, &Gate::open, gyre::interleaved<&Gate::wait>>({.idle = 10min});
  });
  const auto gate = handle<gyre::Sessions<Gate>>()["g"];
  run(gyre::all(gate.call<&Gate::wait>(), gate.call<&Gate::open>()));
  EXPECT_EQ(session_count(), 1U);
}

}  // namespace
