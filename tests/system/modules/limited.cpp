// Uses each feature at a size that the test chooses. `GET /try/NAME/SIZE` answers "ok", or the
// code and the message of the error.

#include <unistd.h>

#include <map>

#include <gyre/blocking.hpp>
#include <gyre/http_client.hpp>
#include <gyre/jwt.hpp>
#include <gyre/metrics.hpp>
#include <gyre/net.hpp>
#include <gyre/push.hpp>
#include <gyre/queue.hpp>
#include <gyre/redis.hpp>
#include <gyre/redis/stages.hpp>
#include <gyre/sql.hpp>

namespace {

namespace http = gyre::http;
namespace net = gyre::net;
using gyre::Step;
using Size = std::size_t;
using namespace std::chrono_literals;

constexpr Size mebibyte = 1 << 20;

std::string text(Size size) {
  return std::string(size, 'x');
}

std::string repeat(std::string_view piece, Size count) {
  std::string whole;
  for (Size done = 0; done < count; ++done) {
    whole += piece;
  }
  return whole;
}

template <class T>
Step<> drop_result(Step<T> step) {
  co_await std::move(step);
}

/// Starts that many Steps at once. The first failure cancels the rest.
template <class Make>
Step<> flood(Size count, Make make) {
  std::vector<decltype(make())> steps;
  steps.reserve(count);
  for (Size made = 0; made < count; ++made) {
    steps.push_back(make());
  }
  co_await gyre::all(std::move(steps));
}

/// Of this worker: whether `Box::hold` goes on waiting.
bool is_holding = false;

struct Box {
  gyre::Sessions<Box> boxes;

  pid_t process() const { return getpid(); }
  void take(const std::string& /*text*/) const {}
  Step<> descend(Size depth) const {
    if (depth > 1) {
      co_await boxes[depth - 1].call<&Box::descend>(depth - 1);
    }
  }
  Step<> hold() const {
    while (is_holding) {
      co_await gyre::sleep(1ms);
    }
  }
};

struct Vault {
  gyre::Log<std::string> entries;
  std::string kept;

  /// Each makes that many bytes of JSON.
  void keep(Size size) { kept = text(size - std::string_view(R"({"kept":""})").size()); }
  void append(Size size) { entries.append(text(size - 2)); }
  Step<> read(Size count) const { return drop_result(entries.latest(count)); }
};

struct Load {
  Step<int> operator()(const std::string& /*key*/) const { co_return 0; }
};

struct Handles {
  gyre::Sessions<Box> boxes;
  gyre::Sessions<Vault> vaults;
  gyre::Cache<Load> cache;
  gyre::Topic<std::string> rooms;
  gyre::Background background;
  http::Users users;
  http::Client own;
  gyre::Sql sql;
  gyre::Redis redis;
  gyre::Queue<std::string> jobs;
};

using Trials = std::map<std::string, Step<> (*)(const Handles&, Size)>;

Step<> fill_mailbox(const Handles& with, Size count) {
  is_holding = true;
  const std::shared_ptr<void> release(nullptr, [](void*) { is_holding = false; });
  co_await flood(1 + count, [&] { return with.boxes["held"].call<&Box::hold>(); });
}

Step<> fall_behind_topic(const Handles& with, Size mebibytes) {
  const auto room = with.rooms["behind" + std::to_string(mebibytes)];
  const auto subscription = co_await room.subscribe();
  co_await flood(mebibytes, [&] { return room.publish(text(mebibyte)); });
  for (Size read = 0; read < mebibytes; ++read) {
    co_await subscription.next();
  }
}

const Trials of_state{
    {"key",
     [](const Handles& with, Size size) { return drop_result(with.boxes[text(size)].erase()); }},
    {"idempotency_key",
     [](const Handles& with, Size size) {
       return with.boxes["a"].once(text(size)).call<&Box::take>("");
     }},
    {"arguments",
     [](const Handles& with, Size size) {
       return with.boxes["a"].call<&Box::take>(text(size - std::string_view(R"([""])").size()));
     }},
    {"nesting",
     [](const Handles& with, Size depth) { return with.boxes[depth].call<&Box::descend>(depth); }},
    {"mailbox", fill_mailbox},
    {"durable_key",
     [](const Handles& with, Size size) { return with.vaults[text(size)].call<&Vault::read>(1); }},
    {"state",
     [](const Handles& with, Size size) { return with.vaults["a"].call<&Vault::keep>(size); }},
    {"log_entry",
     [](const Handles& with, Size size) { return with.vaults["b"].call<&Vault::append>(size); }},
    {"log_page",
     [](const Handles& with, Size count) { return with.vaults["c"].call<&Vault::read>(count); }},
    {"cache_key",
     [](const Handles& with, Size size) { return drop_result(with.cache.get(text(size))); }},
    {"topic_key",
     [](const Handles& with, Size size) { return drop_result(with.rooms[text(size)].latest()); }},
    {"topic_message", [](const Handles& with,
                         Size size) { return drop_result(with.rooms["a"].publish(text(size))); }},
    {"topic_page",
     [](const Handles& with, Size count) { return drop_result(with.rooms["b"].history(count)); }},
    {"topic_backlog", fall_behind_topic},
    {"user_message",
     [](const Handles& with, Size size) -> Step<> {
       co_await with.users.send("ann", {text(size)});
     }},
};

Step<> spawn_many(const Handles& with, Size count) {
  for (Size spawned = 0; spawned < count; ++spawned) {
    with.background.spawn_daemon([] { return gyre::sleep(gyre::forever); });
  }
  co_return;
}

void block_until_cancelled() {
  while (!gyre::offload_cancelled()) {
    usleep(1000);
  }
}

const Trials of_work{
    {"background", spawn_many},
    {"offload",
     [](const Handles& /*with*/, Size count) {
       return flood(count, [] { return gyre::offload_blocking(block_until_cancelled); });
     }},
    {"process_output",
     [](const Handles& /*with*/, Size size) {
       return drop_result(gyre::run_process(
           {.program = "head", .arguments = {"-c", std::to_string(size), "/dev/zero"}}));
     }},
    {"read_file",
     [](const Handles& /*with*/, Size size) -> Step<> {
       gyre::File file = co_await gyre::File::open("sparse", gyre::FileMode::write);
       co_await file.truncate(size);
       co_await gyre::read_file("sparse");
     }},
};

/// A server on loopback that sends these bytes to its first client, whatever that says.
class Canned {
 public:
  explicit Canned(std::string bytes) {
    scope_.spawn([this, bytes = std::move(bytes)]() -> Step<> {
      net::Socket socket = co_await listener_.accept();
      co_await socket.write(bytes);
      if (!bytes.empty()) {
        socket.end_output();
      }
      co_await gyre::sleep(gyre::forever);
    });
  }

  std::string address() const { return listener_.address().to_string(); }

 private:
  net::Listener listener_{"127.0.0.1:0"};
  gyre::Scope scope_;
};

std::string reply_with(const std::string& header_lines, const std::string& body = "") {
  return "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" +
         header_lines + "\r\n" + body;
}

Step<> fetch(std::string reply) {
  const Canned server(std::move(reply));
  const http::Client client({.url = gyre::Secret("http://" + server.address())});
  co_await client.get("/");
}

Step<> await_handshake(const Handles& /*with*/, Size milliseconds) {
  const Canned server("");
  const http::Client client({.url = gyre::Secret("https://" + server.address()),
                             .connect_timeout = gyre::Duration(milliseconds)});
  co_await client.get("/");
}

struct Claims {};

Step<> fetch_keys(const Handles& /*with*/, Size count) {
  const Canned server(reply_with("", R"({"keys":[)" + repeat("{},", count - 1) + "{}]}"));
  const gyre::Jwt jwt({.jwks_url = "http://" + server.address(), .audience = "*"});
  // Its header is {"alg":"RS256"}.
  co_await jwt.verify<Claims>("eyJhbGciOiJSUzI1NiJ9.e30.AAAA");
}

Step<> post_unread(const Handles& /*with*/, Size mebibytes) {
  const Canned server("");
  net::Pipe pipe(co_await net::connect(server.address()), net::LengthPrefix{});
  for (Size posted = 0; posted < mebibytes; ++posted) {
    pipe.post(text(mebibyte - 4));
  }
}

template <class Stage>
Step<> decode(std::string wire) {
  net::StageTester(Stage{}).receive(wire);
  co_return;
}

const Trials of_network{
    {"reply_body",
     [](const Handles& /*with*/, Size size) { return fetch(reply_with("", text(size))); }},
    {"reply_headers", [](const Handles& /*with*/,
                         Size count) { return fetch(reply_with(repeat("A: b\r\n", count - 1))); }},
    {"interim_replies",
     [](const Handles& /*with*/, Size count) {
       return fetch(repeat("HTTP/1.1 103 Early Hints\r\n\r\n", count) + reply_with(""));
     }},
    {"http2_calls",
     [](const Handles& with, Size count) {
       return flood(count, [&] { return with.own.get("/never"); });
     }},
    {"connect_timeout", await_handshake},
    {"key_set", fetch_keys},
    {"token",
     [](const Handles& /*with*/, Size size) -> Step<> {
       const gyre::Jwt jwt({.secret = gyre::Secret(text(32))});
       co_await jwt.verify<Claims>(text(size));
     }},
    {"read_to_end",
     [](const Handles& /*with*/, Size size) -> Step<> {
       const Canned server(text(size));
       net::Socket socket = co_await net::connect(server.address());
       co_await socket.read_to_end();
     }},
    {"unsent", post_unread},
    {"line",
     [](const Handles& /*with*/, Size size) { return decode<net::Lines>(text(size) + "\n"); }},
    {"message",
     [](const Handles& /*with*/, Size size) -> Step<> {
       net::StageTester(net::LengthPrefix{}).send(text(size));
       co_return;
     }},
    {"resp_nesting",
     [](const Handles& /*with*/, Size depth) {
       return decode<gyre::redis::Resp>(repeat("*1\r\n", depth) + ":1\r\n");
     }},
};

/// Changes the key under the transaction in all but the last of that many runs.
Step<> watch_key(const Handles& with, Size runs) {
  co_await with.redis.watch({"n"}, [&](gyre::Redis watched) -> Step<> {
    if (--runs > 0) {
      co_await with.redis.incr("n");
    }
    co_await watched.transaction({{"INCR", "n"}});
  });
}

Step<> fall_behind_channel(const Handles& with, Size mebibytes) {
  auto unread = co_await with.redis.subscribe("news");
  auto witness = co_await with.redis.subscribe("news");
  for (Size sent = 0; sent < mebibytes; ++sent) {
    co_await with.redis.publish("news", text(mebibyte));
    co_await witness.next();
  }
  for (Size read = 0; read < mebibytes; ++read) {
    co_await unread.next();
  }
}

/// One call a turn, so that only the client under test holds their bytes.
template <class Make>
Step<> pile_up(Size count, Make make) {
  gyre::Scope scope;
  for (Size made = 0; made < count; ++made) {
    scope.spawn([&] { return drop_result(make()); });
    co_await gyre::yield();
  }
  co_await scope.join();
}

const Trials of_stores{
    {"sql_list",
     [](const Handles& with, Size count) -> Step<> {
       const std::vector<int> list(count);
       co_await with.sql.query<int>("SELECT 1 WHERE 1 IN (?)", gyre::sql::each(list));
     }},
    {"redis_watch", watch_key},
    {"redis_backlog", fall_behind_channel},
    {"redis_commands",
     [](const Handles& with, Size count) {
       return flood(count, [&] { return with.redis.incr("n"); });
     }},
    {"redis_bytes",
     [](const Handles& with, Size mebibytes) {
       return pile_up(mebibytes, [&] { return with.redis.set("n", text(mebibyte)); });
     }},
    {"published_bytes",
     [](const Handles& with, Size halves) {
       return pile_up(halves, [&] { return with.jobs.publish(text(mebibyte / 2)); });
     }},
    {"publishes", [](const Handles& with,
                     Size count) { return flood(count, [&] { return with.jobs.publish(""); }); }},
};

struct Attempt {
  std::string name;
  Size size;
};

Step<std::string> run_trial(const Handles& with, Attempt attempt) {
  try {
    for (const Trials* trials : {&of_state, &of_work, &of_network, &of_stores}) {
      if (trials->contains(attempt.name)) {
        co_await trials->at(attempt.name)(with, attempt.size);
        co_return "ok";
      }
    }
  } catch (const gyre::Error& error) {
    co_return std::string(name_of(error.code())) + ": " + error.message();
  }
  co_return "there is no such trial";
}

struct Sized {
  Size size;
};

struct Keyed {
  std::string key;
  Size size = 0;
};

struct Positives {
  std::vector<int> numbers;

  static void constrain(gyre::Rules<Positives> rules) {
    rules(&Positives::numbers).each().range(1);
  }
};

struct Member {
  std::string id;
};

void add_http(gyre::App& app) {
  app.cmd("/body", [](http::Body body) { return body.bytes.size(); });
  app.cmd("GET /never", [] { return gyre::sleep(gyre::forever); });
  app.cmd("POST /json", [](const Positives& /*input*/) {});
  app.cmd("GET /cookie/{size}", [](Sized request, http::ReplyHeaders headers) {
    headers.set_cookie({.name = "a", .value = text(request.size - 1)});
  });
  app.cmd("POST /part", [](http::Multipart form) -> Step<> {
    co_await form.next();
    co_await form.read_all();
  });
}

void add_traces(gyre::App& app) {
  app.cmd("GET /span/{size}", [](Sized request) {
    gyre::trace::Span span("described");
    for (Size number = 1; number <= request.size; ++number) {
      span.set("attribute" + std::to_string(number), text(2049));
    }
  });
  const auto collected = std::make_shared<std::string>();
  app.cmd("POST /v1/traces", [collected](http::Body body) { *collected += body.bytes; });
  app.cmd("GET /collected", [collected] { return *collected; });
}

void add_push(gyre::App& app, gyre::Topic<std::string> rooms) {
  app.cmd("GET /events/{size}", [rooms](Sized request) {
    http::Events events;
    for (Size key = 0; key < request.size; ++key) {
      events.keys.push_back(rooms[key]);
    }
    return events;
  });
  app.cmd("POST /publish/{key}/{size}",
          [rooms](const Keyed& request) { return rooms[request.key].publish(text(request.size)); });
  app.websocket("/raw").on_message([](http::RawMessage message) { return message.data.size(); });
  app.websocket("/rooms", [] { return Member{"ann"}; })
      .on("join", [rooms](gyre::Socket<Member> me, Sized request) -> Step<> {
        for (Size key = 0; key < request.size; ++key) {
          co_await me.subscribe(rooms[key]);
        }
      });
}

}  // namespace

void gyre_module(gyre::App& app) {
  const auto boxes = app.session<Box, &Box::process, &Box::take, &Box::descend, &Box::hold>();
  const Handles with{
      boxes,
      app.session<Vault, &Vault::keep, &Vault::append, &Vault::read>({.durable = true}),
      app.handle<gyre::Cache<Load>>(),
      app.handle<gyre::Topic<std::string>>("rooms"),
      app.handle<gyre::Background>(),
      app.handle<http::Users>(),
      app.handle<http::Client>("own"),
      app.handle<gyre::Sql>("main"),
      app.handle<gyre::Redis>("main"),
      app.handle<gyre::Queue<std::string>>("jobs")};
  app.cmd("GET /try/{name}/{size}",
          [with](const Attempt& attempt) { return run_trial(with, attempt); });

  app.cmd("GET /worker", [] { return std::to_string(getpid()); });
  app.cmd("GET /owner/{key}",
          [boxes](const Keyed& request) { return boxes[request.key].call<&Box::process>(); });
  app.cmd("POST /pile/{key}/{size}", [boxes](const Keyed& request) {
    return pile_up(request.size,
                   [&] { return boxes[request.key].call<&Box::take>(text(mebibyte)); });
  });
  app.cmd("POST /flood/{key}/{size}", [boxes](const Keyed& request) {
    return flood(request.size, [&] { return boxes[request.key].call<&Box::process>(); });
  });
  add_http(app);
  add_traces(app);
  add_push(app, with.rooms);
}
