#include <cstdlib>
#include <mutex>

#include "node/worker.hpp"
#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace {

using namespace gyre;
using namespace gyre::testing;

using Injection = ServiceTest;

struct Greeting {
  std::string word;
  int times = 1;
  std::optional<Secret> token;
};

struct Greet {
  Settings<Greeting> english;
  Settings<Greeting> french;
  const char* joint = "/";

  std::string operator()() const {
    return english->word + joint + french->word + std::to_string(french->times) +
           (english->token ? english->token->reveal() : "");
  }
};

struct Greeter {
  Settings<Greeting> english;

  std::string word() const { return english->word; }
};

void greeting_module(App& app) {
  app.cmd<Greet>("GET /");
  const auto greeters = app.session<Greeter, &Greeter::word>();
  app.cmd("GET /session", [greeters] { return greeters["g"].call<&Greeter::word>(); });
  const auto french = app.handle<Settings<Greeting>>("french");
  app.cmd("GET /lambda", [french] { return french->word; });
}

TEST_F(Injection, GivesEachSettingsMemberTheTableOfItsName) {
  setenv("GYRE_TEST_TOKEN", "s3cret", 1);
  start(greeting_module, R"(
    settings.english = { word = "hello", token = { env = "GYRE_TEST_TOKEN" } }
    settings.french = { word = "salut", times = 2 })");
  EXPECT_EQ(get("/").body, "hello/salut2s3cret");
  EXPECT_EQ(get("/session").body, "hello");
  EXPECT_EQ(get("/lambda").body, "salut");
}

TEST_F(Injection, RefusesSettingsThatAreMissingMistypedOrUnread) {
  const std::string valid = "settings.english.word = 'a'\nsettings.french.word = 'b'\n";
  EXPECT_THAT(refusal_of(greeting_module), HasSubstr(R"("settings.english.word" is required)"));
  EXPECT_THAT(refusal_of(greeting_module, valid + "settings.french.time = 1"),
              ::testing::ContainsRegex(R"(gyre.toml:3: unknown key "time".*"times")"));
  EXPECT_THAT(refusal_of(greeting_module, valid + "[settings.frensh]"),
              HasSubstr("settings.french"));
  EXPECT_THAT(refusal_of(greeting_module, valid + "[session.Greter]"),
              HasSubstr("session.Greeter"));
  EXPECT_THAT(refusal_of(greeting_module, valid + "session.Greeter.mailbox = 0"),
              HasSubstr("above 0"));
}

struct UsesGreeters {
  Sessions<Greeter> greeters;
  void operator()() const {}
};

struct UsesSelf {
  Self self;
  void operator()() const {}
};

struct Empty {};

TEST_F(Injection, RefusesAHandleThatCannotBeFilled) {
  EXPECT_THAT(refusal_of([](App& app) { app.cmd<UsesGreeters>("GET /"); }),
              HasSubstr("no module hosts the Session type Greeter"));
  EXPECT_THAT(refusal_of([](App& app) { app.cmd<UsesSelf>("GET /"); }),
              HasSubstr("only a Session can have"));
  EXPECT_THAT(refusal_of([](App& app) {
                app.session<Empty>();
                app.session<Empty>();
              }),
              HasSubstr("listed twice"));
  EXPECT_THAT(error_from([] { Sessions<Greeter>{}["key"]; }).message(),
              HasSubstr("never filled in"));
}

struct HoldsALock {
  std::mutex lock;
  int count = 0;
  int operator()() { return ++count; }
};

TEST_F(Injection, TakesACmdThatCannotBeMoved) {
  start([](App& app) { app.cmd<HoldsALock>("GET /"); });
  EXPECT_EQ(get("/").body, "1");
}

std::vector<std::string> done;

struct Defer {
  Background background;

  void operator()() const {
    background.spawn(
        [](const std::string& word) -> Step<> {
          co_await sleep(100ms);
          done.push_back(word);
          throw Error(Code::internal, "failed afterwards");
        },
        "deferred");
  }
};

TEST_F(Injection, GivesBackgroundWorkThatOutlivesItsRequestAndHoldsUpADrain) {
  LogCapture log;
  done.clear();
  start([](App& app) {
    app.cmd<Defer>("GET /");
    app.handle<Background>().spawn_daemon([]() -> Step<> {
      done.emplace_back("daemon");
      co_await sleep(forever);
    });
  });
  EXPECT_EQ(get("/").status, 204);
  worker().drain();
  turn_until([&] { return worker().is_drained(); });
  EXPECT_THAT(done, ElementsAre("daemon", "deferred"));
  EXPECT_THAT(log.text(), HasSubstr("failed afterwards"));
  EXPECT_THAT(log.text(), Not(HasSubstr("cancelled")));
}

}  // namespace
