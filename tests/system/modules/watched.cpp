// Does each thing that can be seen from outside. Tests find a line by the comment at its end.

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <memory>

#include <gyre/blocking.hpp>
#include <gyre/chain.hpp>
#include <gyre/grpc.hpp>
#include <gyre/http_client.hpp>
#include <gyre/metrics.hpp>
#include <gyre/redis.hpp>
#include <gyre/sql.hpp>

#include "echo.gyre.hpp"

struct Key {
  std::string key;
};

int* volatile nowhere = nullptr;

struct Desk {
  int visits = 0;

  int visit() { return ++visits; }

  gyre::Step<> linger() {
    static std::unique_ptr<gyre::Scope> kept;
    if (++visits == 1) {
      kept = std::make_unique<gyre::Scope>();
      kept->spawn([this] { return doze(); });
    } else {
      kept.reset();
    }
    co_return;
  }

  gyre::Step<> doze() const {
    co_await gyre::sleep(std::chrono::seconds(25));  // dozes
  }

  [[gnu::no_sanitize("undefined")]] void crash() const {
    *nowhere = visits;  // crashes
  }
};

namespace {

struct Pause {
  int ms;
};

[[gnu::noinline]] int descend(int depth) {
  const volatile int kept = depth;
  return depth < 0 ? 0 : descend(depth + 1) * kept;
}

[[gnu::no_sanitize("undefined")]] int call_nothing() {
  int (*const volatile nothing)() = nullptr;
  return 1 + nothing();  // NOLINT(clang-analyzer-core.CallAndMessage): calls nothing
}

int nap(Pause pause) {
  const int result = usleep(pause.ms * 1000);  // naps
  return result == 0 ? 0 : errno;
}

struct Relay {
  gyre::http::Client next;
  bench::Echo::Client echo;
  gyre::Sessions<Desk> desks;
  gyre::Chain<Key, int> rank;
  gyre::Sql notes;

  gyre::Step<std::string> operator()(Key request) const {
    gyre::trace::Span span("gather");
    span.set("shop.items", 3);
    co_await desks[request.key].call<&Desk::visit>();
    co_await notes.one<std::string>("SELECT ?", request.key);
    co_await rank.run(request, request.key);
    co_await echo.Say({});
    co_return (co_await next.get({"/headers?key={}", request.key})).body;
  }
};

struct Read {
  gyre::Redis main;

  auto operator()(const Key& request) const { return main.get(request.key); }
};

struct Collecting {
  gyre::Path file{"spans"};
  int refusals = 0;
};

}  // namespace

void gyre_module(gyre::App& app) {
  const auto desks = app.session<Desk, &Desk::visit, &Desk::doze, &Desk::crash, &Desk::linger>();
  app.cmd("GET /linger", [desks] { return desks["a"].call<&Desk::linger>(); });
  app.cmd("GET /visit/{key}",
          [desks](const Key& at) { return desks[at.key].call<&Desk::visit>(); });
  app.cmd("GET /crash/{key}",
          [desks](const Key& at) { return desks[at.key].call<&Desk::crash>(); });
  app.cmd("GET /doze/{key}", [desks](Key at) -> gyre::Step<> {
    co_await gyre::timeout(gyre::forever, desks[at.key].call<&Desk::doze>());  // calls
  });
  app.cmd("GET /overflow", [] { return descend(0); });
  app.cmd("GET /crash-offloaded", [] { return gyre::offload([] { Desk().crash(); }); });
  app.cmd("GET /nap", nap);
  app.cmd("GET /overflow-offloaded", [] { return gyre::offload(descend, 0); });
  app.cmd("GET /call-nothing", call_nothing);
  app.cmd("GET /fork", [] {
    const pid_t child = fork();
    if (child == 0) {
      std::abort();
    }
    waitpid(child, nullptr, 0);
  });
  app.cmd("GET /fail/{key}", [](const Key& at) { throw std::runtime_error(at.key); });
  app.cmd("GET /log", [] {
    gyre::log::debug("looked closely");
    return gyre::trace::id();
  });

  app.stage("score", [](const Key& /*key*/) { return 1; });
  app.cmd<Relay>("GET /relay/{key}");
  app.cmd<Read>("GET /read/{key}");
  app.rpc(bench::Echo::Say, [](const bench::Text& text) { return text; });
  app.cmd("GET /headers", [](gyre::http::Request request) {
    return std::string(request.header("traceparent").value_or("none")) + " " +
           std::string(request.header("tracestate").value_or("none"));
  });

  // It is its own collector, too. Messages that are joined are one message with all their spans.
  app.cmd("POST /v1/traces", [collecting = app.handle<gyre::Settings<Collecting>>("collecting"),
                              asked = 0](gyre::http::Body body) mutable {
    if (asked++ < collecting->refusals) {
      return gyre::http::Response{.status = 503};
    }
    std::ofstream(collecting->file.text, std::ios::app) << body.bytes;
    return gyre::http::Response{.content_type = "application/x-protobuf"};
  });
}
