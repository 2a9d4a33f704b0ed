// The service that `./dev bench` measures. It uses only the public API, with default settings.

#include <unistd.h>

#include <gyre/blocking.hpp>
#include <gyre/push.hpp>
#include <gyre/redis.hpp>
#include <gyre/sql.hpp>

#include "rpc.hpp"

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

struct Tally {
  std::int64_t hits = 0;

  std::int64_t add() { return ++hits; }
  std::int64_t read() const { return hits; }
};

struct Hit {
  std::string key;
  /// An idempotency key.
  std::optional<std::string> once;
};

template <class Counter>
struct AddHit {
  gyre::Sessions<Counter> counters;

  gyre::Step<Hits> operator()(const Hit& request) const {
    const auto counter = counters[request.key];
    if (request.once) {
      co_return Hits{co_await counter.once(*request.once).template call<&Counter::add>()};
    }
    co_return Hits{co_await counter.template call<&Counter::add>()};
  }
};

template <class Counter>
struct ReadHits {
  gyre::Sessions<Counter> counters;

  gyre::Step<Hits> operator()(const Key& request) const {
    const auto hits = co_await counters[request.key].template call_if_exists<&Counter::read>();
    co_return Hits{hits.value_or(0)};
  }
};

struct ReadThree {
  gyre::Redis main;

  struct Reply {
    std::optional<std::string> a;
    std::optional<std::string> b;
    std::optional<std::string> c;
  };

  gyre::Step<Reply> operator()() const {
    auto [a, b, c] = co_await gyre::all(main.get("a"), main.get("b"), main.get("c"));
    co_return Reply{std::move(a), std::move(b), std::move(c)};
  }
};

struct ReadRows {
  gyre::Sql main;

  struct Request {
    int count = 1;
  };
  struct Row {
    int id;
    std::string name;
  };

  gyre::Step<std::vector<Row>> operator()(Request request) const {
    std::vector<gyre::Step<Row>> reads;
    for (int id = 1; id <= std::min(request.count, 100); ++id) {
      reads.push_back(main.one<Row>("SELECT id, name FROM items WHERE id = ?", id));
    }
    return gyre::all(std::move(reads));
  }
};

struct Seat {
  std::string name;
};

struct Room {
  gyre::Topic<gyre::http::RawMessage> rooms;

  auto enter(gyre::Socket<Seat> me) const { return me.subscribe(rooms[me->name]); }
  gyre::Step<> say(gyre::Socket<Seat> me, gyre::http::RawMessage message) const {
    co_await rooms[me->name].publish(message);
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
  app.cmd<AddHit<Counter>>("POST /hits/{key}");
  app.cmd<ReadHits<Counter>>("GET /hits/{key}");

  app.session<Tally, &Tally::add, &Tally::read>({.durable = true});
  app.cmd<AddHit<Tally>>("POST /tally/{key}");
  app.cmd<ReadHits<Tally>>("GET /tally/{key}");

  app.cmd<ReadThree>("GET /redis");
  app.cmd<ReadRows>("GET /rows");

  app.websocket("/ws/echo").on_message([](gyre::http::RawMessage message) { return message; });
  app.websocket("/ws/room/{name}", [](Seat seat) { return seat; })
      .on_open<&Room::enter>()
      .on_message<&Room::say>();

  add_rpcs(app);
}
