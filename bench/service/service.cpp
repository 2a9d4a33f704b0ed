// The service that `./dev bench` measures. It uses only the public API, with default settings.

#include <unistd.h>

#include <gyre/blocking.hpp>
#include <gyre/http.hpp>

namespace {

struct Counter {
  std::int64_t hits = 0;
#if SERVICE_VERSION >= 2
  std::int64_t spare = 0;
#endif

  std::int64_t add() { return ++hits; }
  std::int64_t read() const { return hits; }
};

struct Key {
  std::string key;
};

struct Hits {
  std::int64_t hits;
};

struct AddHit {
  gyre::Sessions<Counter> counters;

  gyre::Step<Hits> operator()(const Key& request) const {
    co_return Hits{co_await counters[request.key].call<&Counter::add>()};
  }
};

struct ReadHits {
  gyre::Sessions<Counter> counters;

  gyre::Step<Hits> operator()(const Key& request) const {
    const auto hits = co_await counters[request.key].call_if_exists<&Counter::read>();
    co_return Hits{hits.value_or(0)};
  }
};

struct Greeting {
  std::string message;
};

struct Pause {
  std::uint32_t ms;
};

gyre::Step<std::string> wait(Pause pause) {
  co_await gyre::sleep(gyre::Duration(pause.ms));
  co_return "ok";
}

// Not the wall clock, by which a thread that is often put aside would do less work.
std::chrono::nanoseconds processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

const char* spin(Pause pause) {
  const auto end = processor_time() + gyre::Duration(pause.ms);
  while (processor_time() < end) {
  }
  return "ok";
}

struct Download {
  std::uint32_t bytes;
};

gyre::Step<> send_zeros(Download download, gyre::http::ReplyStream out) {
  static const std::string piece(std::size_t{128} * 1024, '0');
  for (std::size_t sent = 0; sent < download.bytes; sent += piece.size()) {
    co_await out.write(std::string_view(piece).substr(0, download.bytes - sent));
  }
}

}  // namespace

void gyre_module(gyre::App& app) {
  app.cmd("GET /plaintext", [] { return "Hello, World!"; });
  app.cmd("GET /json", [] { return Greeting{"Hello, World!"}; });
  app.cmd("/echo", [](gyre::http::Body body) { return body.bytes; });
  app.cmd("GET /sleep", wait);
  app.cmd("GET /spin", spin);
  app.cmd("GET /offload", [](Pause pause) { return gyre::offload(spin, pause); });
  app.cmd("GET /download", send_zeros);
  app.cmd("GET /worker", [] { return std::to_string(getpid()); });
  app.cmd("GET /version", [] { return std::to_string(SERVICE_VERSION); });

  app.session<Counter, &Counter::add, &Counter::read>();
  app.cmd<AddHit>("POST /hits/{key}");
  app.cmd<ReadHits>("GET /hits/{key}");
}
