// The stack with which an error is logged.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>
#include <gyre/metrics.hpp>
#include <gyre/testing.hpp>

#include "support/log_capture.hpp"

namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

struct Key {
  std::string key;
};

constexpr int first_line = __LINE__;
gyre::Step<int> weigh(std::string key) {
  co_await gyre::sleep(1ms);
  if (key.starts_with("standard")) {
    throw std::runtime_error("no scales");
  }
  throw gyre::Error(gyre::Code::internal, "no scales");
}

gyre::Step<int> price(std::string key) {
  co_return 2 * co_await gyre::timeout(1s, weigh(key));
}

struct Cart {
  gyre::Self self;

  gyre::Step<int> total() const { co_return 1 + co_await price(self.key()); }
  int at_once() const { throw gyre::Error(gyre::Code::internal, "empty"); }
  void arm() const { self.timer("check").after<&Cart::total>(1min); }
};

struct Checkout {
  gyre::Sessions<Cart> carts;

  gyre::Step<int> sum(std::string key) const { co_return co_await carts[key].call<&Cart::total>(); }

  gyre::Step<int> operator()(Key request) const {
    auto [total, done] = co_await gyre::all(sum(request.key), gyre::sleep(1s));
    co_return total;
  }
};

gyre::Step<> recover() {
  try {
    co_await price("standard");
  } catch (const std::runtime_error&) {
    // Ignored: it has kept its type, and its trail must not show in the next error's.
  }
  co_await gyre::timeout(5ms, gyre::sleep(1s));
}

gyre::Step<> clean_up() {
  std::exception_ptr first;
  try {
    co_await weigh("first");
  } catch (...) {
    first = std::current_exception();
  }
  try {
    co_await price("standard");
  } catch (const std::runtime_error&) {
    std::rethrow_exception(first);
  }
}

gyre::Step<int> recurse(int depth) {
  if (depth == 0) {
    co_return co_await weigh("");
  }
  co_return co_await recurse(depth - 1);
}

void shop(gyre::App& app) {
  const auto carts = app.session<Cart, &Cart::total, &Cart::at_once, &Cart::arm>();
  app.cmd<Checkout>("GET /checkout/{key}");
  app.cmd("GET /at-once", [carts]() -> gyre::Step<int> {
    co_return co_await carts["a\nb"].call<&Cart::at_once>();
  });
  app.cmd("GET /recover", recover);
  app.cmd("GET /clean-up", clean_up);
  app.cmd("GET /arm", [carts] { return carts["a"].call<&Cart::arm>(); });
  app.cmd("GET /recurse", [] { return recurse(1000); });
  app.cmd("GET /worker", [worker = app.worker_index()] { return worker; });
  app.cmd("GET /later", [later = app.handle<gyre::Background>()] {
    later.spawn(price, "standard");
    return gyre::trace::id();
  });
}

// The line that holds `text`, from `first_line` on.
std::string at(std::string_view function, std::string_view text) {
  std::ifstream source(__FILE__);
  int number = 0;
  for (std::string line;
       std::getline(source, line) && (++number < first_line || !line.contains(text));) {
  }
  return fmt::format("{} at {}:{}", function, __FILE__, number);
}

struct Logged {
  std::string message;
  std::string error;
  std::string trace_id;
  std::vector<std::string> stack;
};

class Stack : public testing::Test {
 protected:
  Stack() { gyre::log::configure({.format = gyre::log::Format::json}, "test"); }

  Logged last() const {
    const std::string text = log.text();
    return gyre::from_json<Logged>(text.substr(text.rfind("{\"time\"")));
  }

  gyre::testing::LogCapture log;
  gyre::TestApp app{shop};
};

TEST_F(Stack, GoesFromTheThrowThroughASessionOnAnotherWorkerToTheRoute) {
  const gyre::http::Client client = app.client();
  const unsigned other = (app.run(client.get<unsigned>("/worker")) + 1) % 3;
  for (const auto& [key, first] : {std::pair{"own", at("weigh", "throw gyre::Error")},
                                   {"standard", at("weigh", "gyre::Step<int> weigh")}}) {
    ASSERT_TRUE(app.move(key, other));
    const auto reply = app.run(client.get({"/checkout/{}", key}));
    EXPECT_EQ(reply.status, 500);
    EXPECT_THAT(reply.body, testing::Not(HasSubstr("stack_test")));
    EXPECT_EQ(last().error, "no scales");
    EXPECT_EQ(last().trace_id.size(), 32U);
    EXPECT_THAT(
        last().stack,
        ElementsAre(first, at("price", "weigh(key)"), at("Cart::total", "price(self"),
                    testing::EndsWith(fmt::format(R"(Cart["{}"].total, on worker {})", key, other)),
                    at("Checkout::sum", "call<&Cart::total>"),
                    at("Checkout::operator()", "gyre::all"), "GET /checkout/{key}"));
  }
}

TEST_F(Stack, NamesAMethodThatDoesNotWaitAndKeepsItsKeyOnOneLine) {
  app.get("/at-once");
  EXPECT_THAT(last().stack,
              ElementsAre(at("Cart::at_once", "int at_once"), HasSubstr(R"(Cart["a\nb"].at_once)"),
                          at("shop::lambda", "call<&Cart::at_once>"), "GET /at-once"));
}

TEST_F(Stack, ShowsWhereADeadlineStruckAndNotAnErrorThatWasCaught) {
  EXPECT_EQ(app.get("/recover").status, 504);
  EXPECT_THAT(last().stack, ElementsAre(at("recover", "timeout(5ms"), "GET /recover"));
}

TEST_F(Stack, SurvivesACleanUpThatFails) {
  app.get("/clean-up");
  EXPECT_THAT(last().stack, ElementsAre(at("weigh", "throw gyre::Error"),
                                        at("clean_up", R"(weigh("first"))"), "GET /clean-up"));
}

TEST_F(Stack, IsLoggedForATimerWithATraceOfItsOwn) {
  app.get("/arm");
  app.advance(1min + 10ms);
  EXPECT_EQ(last().trace_id.size(), 32U);
  EXPECT_THAT(last().stack, testing::Contains(at("Cart::total", "price(self")));
}

TEST_F(Stack, LosesItsMiddleIfItIsTooLongForALine) {
  std::string lines = "first\n";
  for (int count = 0; count < 100; ++count) {
    lines += std::string(300, 'x') + "\n";
  }
  gyre::log::error(
      "long", {{"error", ""}, {"trace_id", ""}, gyre::log::Field::lines("stack", lines + "last")});
  EXPECT_EQ(last().stack.front() + last().stack.back(), "firstlast");
  EXPECT_THAT(last().stack, testing::Contains("..."));
}

TEST_F(Stack, KeepsBothEndsOfADeepRecursion) {
  app.get("/recurse");
  const std::vector<std::string> stack = last().stack;
  EXPECT_EQ(stack.front(), at("weigh", "throw gyre::Error"));
  EXPECT_THAT(stack, testing::Contains("(938 more)"));
  EXPECT_EQ(stack.back(), "GET /recurse");
}

TEST_F(Stack, IsLoggedForBackgroundWorkWithItsRequestsTraceId) {
  const std::string trace_id = app.get("/later").body;
  app.advance(1s);
  EXPECT_EQ(last().message, "background work failed");
  EXPECT_EQ(last().trace_id, trace_id);
  EXPECT_THAT(last().stack, ElementsAre(at("weigh", "Step<int> weigh"), at("price", "weigh(key)")));
}

TEST_F(Stack, IsIndentedUnderItsLineInText) {
  gyre::log::configure({.format = gyre::log::Format::text}, "test");
  app.get("/recover");
  EXPECT_THAT(log.text(), testing::EndsWith(fmt::format("passed\"\n    {}\n    GET /recover\n",
                                                        at("recover", "timeout(5ms"))));
}

}  // namespace
