#include "support/service_test.hpp"

namespace {

using namespace gyre::testing;

struct Greeter {
  virtual ~Greeter() = default;
  virtual std::string greet() const = 0;
};

struct Plain : Greeter {
  std::string greet() const override { return "hello"; }
};

struct Loud : Greeter {
  struct Settings {
    gyre::Use<Greeter> inner;
    std::string mark = "!";
  };

  explicit Loud(Settings given) : settings(std::move(given)) {}
  std::string greet() const override { return settings.inner->greet() + settings.mark; }

  Settings settings;
};

struct Welcome {
  gyre::Use<Greeter> greeter;

  std::string operator()() const { return greeter->greet(); }
};

void greeting_module(gyre::App& app) {
  app.provide<Greeter, Plain>("plain");
  app.provide<Greeter, Loud>("loud");
  app.named_cmd<Welcome>("welcome");
}

using CreationByName = ServiceTest;

TEST_F(CreationByName, FollowsTheSettings) {
  start(greeting_module, R"(
    routes = { "GET /hi" = "welcome", "GET /hey" = "welcome" }
    use.greeter = { type = "loud", loud.mark = "!!" }
    use.inner.type = "plain")");
  EXPECT_EQ(get("/hi").body, "hello!!");
  swap_to(greeting_module);
  EXPECT_EQ(get("/hey").body, "hello!!");
}

TEST_F(CreationByName, NamesWhatIsMissingOrCyclic) {
  EXPECT_THAT(refusal_of(greeting_module),
              HasSubstr(R"(set use.greeter.type to one of "loud", "plain")"));
  EXPECT_THAT(refusal_of(greeting_module, "use.greeter.type = 'loud'\nuse.inner.type = 'loud'"),
              HasSubstr("greeter -> inner -> inner"));
  EXPECT_THAT(refusal_of(greeting_module, "use.greeter.type = 'plain'\nroutes.'GET /' = 'welcom'"),
              HasSubstr(R"(no module has a Cmd called "welcom")"));
  EXPECT_THAT(refusal_of([](gyre::App& app) { app.cmd<Welcome>("GET /"); }),
              HasSubstr("no module provides the Greeter that the member greeter uses"));
}

}  // namespace
