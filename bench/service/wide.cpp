// The routes of `./dev bench` that make one feature large. Each job answers with its count.

#include <vector>

#include <gyre/http.hpp>
#include <gyre/push.hpp>
#include <gyre/sql.hpp>

namespace {

using namespace std::chrono_literals;

constexpr int route_count = 1000;

struct Job {
  int count;
};

// Over a second, in no order.
gyre::Duration delay_of(int index) {
  return 1s + gyre::Duration(index * 7919LL % 1000);
}

gyre::Step<int> sleep_many(Job job) {
  int woken = 0;
  gyre::Scope scope;
  for (int index = 0; index < job.count; ++index) {
    scope.spawn([&woken, index]() -> gyre::Step<> {
      co_await gyre::sleep(delay_of(index));
      ++woken;
    });
  }
  co_await scope.join();
  co_return woken;
}

struct Alarm {
  gyre::Self self;
  int rings = 0;

  void set(gyre::Duration delay) { self.timer("ring").after<&Alarm::ring>(delay); }
  void ring() { ++rings; }
  int read() const { return rings; }
};

struct SetAlarms {
  gyre::Sessions<Alarm> alarms;

  gyre::Step<int> operator()(Job job) const {
    for (int index = 0; index < job.count; ++index) {
      co_await alarms[index].call<&Alarm::set>(delay_of(index));
    }
    co_await gyre::sleep(3s);
    int rings = 0;
    for (int index = 0; index < job.count; ++index) {
      rings += co_await alarms[index].call<&Alarm::read>();
    }
    co_return rings;
  }
};

struct UseTopics {
  gyre::Topic<std::string> rooms;

  gyre::Step<int> operator()(Job job) const {
    std::vector<gyre::Subscription<std::string>> subscriptions;
    subscriptions.reserve(job.count);
    for (int index = 0; index < job.count; ++index) {
      subscriptions.push_back(co_await rooms[std::to_string(index)].subscribe());
    }
    int heard = 0;
    for (int index = 0; index < job.count; ++index) {
      co_await rooms[std::to_string(index)].publish("news");
      heard += (co_await subscriptions[index].next()).message == "news" ? 1 : 0;
    }
    co_return heard;
  }
};

struct ReadSeries {
  gyre::Sql main;

  struct Row {
    int id;
    std::string name;
  };

  gyre::Step<std::size_t> operator()(Job job) const {
    const auto rows = co_await main.query<Row>(
        "SELECT id, 'item ' || id AS name FROM generate_series(1, ?::int) AS id", job.count);
    co_return rows.size();
  }
};

struct Item {
  std::string id;
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.cmd("GET /plaintext", [] { return "Hello, World!"; });
  for (int index = 0; index < route_count; ++index) {
    app.cmd("GET /api/v1/kind" + std::to_string(index) + "/{id}",
            [](Item item) { return std::move(item.id); });
  }
  app.cmd("POST /length", [](gyre::http::Body body) { return body.bytes.size(); });
  app.cmd("GET /timers", sleep_many);
  app.session<Alarm, &Alarm::set, &Alarm::ring, &Alarm::read>();
  app.cmd<SetAlarms>("GET /alarms");
  app.cmd<UseTopics>("GET /topics");
  app.cmd<ReadSeries>("GET /series");
}
