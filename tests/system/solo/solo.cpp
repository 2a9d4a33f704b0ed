// The service of executable_test.sh.

#include <gyre/gyre.hpp>

namespace {

struct Counter {
  int hits = 0;

  int add() { return ++hits; }
};

struct Stored {
  int hits = 0;

  int add() { return ++hits; }
};

struct Count {
  gyre::Sessions<Counter> counters;
  gyre::Sessions<Stored> stored;

  gyre::Step<std::string> operator()() const {
    const int in_memory = co_await counters["a"].call<&Counter::add>();
    const int on_disk = co_await stored["a"].call<&Stored::add>();
    co_return "first " + std::to_string(in_memory) + " " + std::to_string(on_disk);
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.session<Counter, &Counter::add>();
  app.session<Stored, &Stored::add>({.durable = true});
  app.cmd<Count>("GET /count");
  app.cmd("GET /crash", [] { std::abort(); });
}
