// Built once for each EDITION. The third changes the shape of the benchmark service's Counter, and
// the fourth adds a protocol.

#include <unistd.h>

#include <csignal>

#include <gyre/http.hpp>
#include <gyre/net.hpp>

// With external linkage, so that a loader which shared it between versions would show.
inline int& calls_so_far() {
  static int calls = 0;
  return calls;
}

namespace {

struct Counter {
#if EDITION == 3
  std::string hits;
#else
  std::int64_t hits = 0;
#endif

  int process() const { return getpid(); }
};

struct Key {
  std::string key;
};

struct IsOwner {
  gyre::Sessions<Counter> counters;

  gyre::Step<bool> operator()(const Key& request) const {
    co_return co_await counters[request.key].call<&Counter::process>() == getpid();
  }
};

struct Pause {
  gyre::Duration span;
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.retire_session("Tally");
  app.session<Counter, &Counter::process>();
  app.cmd<IsOwner>("/owner/{key}");
#if EDITION == 4
  app.commands("keyed", gyre::net::pipeline(gyre::net::LengthPrefix{}, gyre::net::CommandFrames{}))
      .on<IsOwner>(1);
#endif
  app.cmd("GET /version", [] { return EDITION; });
  app.cmd("GET /worker", [] { return getpid(); });
  app.cmd("GET /crash", [] { std::raise(SIGABRT); });
  app.cmd("GET /slow", [](Pause pause) -> gyre::Step<int> {
    co_await gyre::sleep(pause.span);
    co_return EDITION;
  });
  app.cmd("GET /statics", [] {
    thread_local std::string trail;
    trail += '.';
    return std::to_string(++calls_so_far()) + trail;
  });
}
