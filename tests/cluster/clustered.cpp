// A module with one of everything that works across nodes.

#include <unistd.h>

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>
#include <gyre/http_client.hpp>

#include "../push/chat_module.hpp"

namespace {

using namespace std::chrono_literals;

struct Key {
  std::string key;
};

struct Own {
  std::string name;
  int limit = 1;
};

}  // namespace

struct Hits {
  struct Count {
    std::int64_t hits;
  };

  gyre::Settings<Own> own;
  gyre::Self self;
  std::int64_t hits = 0;

  Count add() { return {++hits}; }
  Count read() const { return {hits}; }
  std::string host() const { return own->name; }
  void add_soon() { self.timer("soon").after<&Hits::add>(1500ms); }
  gyre::Step<> hang() const { co_await gyre::sleep(20s); }
  gyre::Step<Count> relay(std::string key) const {
    co_await gyre::sleep(20ms);
    co_return co_await others[key].call<&Hits::add>();
  }

  gyre::Sessions<Hits> others;
};

struct Diary {
  std::vector<std::string> lines;

  void write(std::string line) { lines.push_back(std::move(line)); }
  std::vector<std::string> read() const { return lines; }
};

struct Quote {
  struct Request {
    std::string item;
  };

  gyre::Settings<Own> own;
  gyre::Sessions<Diary> diaries;

  gyre::Step<std::string> operator()(Request request) const {
    if (request.item == "none") {
      throw gyre::Error(gyre::Code::not_found, "there is no such item");
    }
    if (request.item == "slow") {
      try {
        co_await gyre::sleep(20s);
      } catch (const gyre::Error&) {
        background.spawn(
            [diaries = diaries] { return diaries["slow"].call<&Diary::write>("ended"); });
        throw;
      }
    }
    co_return request.item + " from " + own->name;
  }

  gyre::Background background;
};

struct LoadHits {
  gyre::Sessions<Hits> all;

  gyre::Step<Hits::Count> operator()(const std::string& key) const {
    return all[key].call<&Hits::read>();
  }
};

namespace {

template <auto Method>
void add_route(gyre::App& app, std::string_view route) {
  app.cmd(route, [all = app.handle<gyre::Sessions<Hits>>()](const Key& of) {
    return all[of.key].call<Method>();
  });
}

void add_diary_writers(gyre::App& app, const gyre::Settings<Own>& own) {
  const auto diaries = app.session<Diary, &Diary::write, &Diary::read>();
  app.cmd("GET /diary/{key}", [=](const Key& of) { return diaries[of.key].call<&Diary::read>(); });
  const auto note_tick = [=](const std::string& key) {
    return [=] {
      const auto now =
          std::chrono::floor<gyre::Duration>(gyre::WallClock::now().time_since_epoch());
      return diaries[key].call<&Diary::write>(std::to_string(now / 500ms) + " " + own->name);
    };
  };
  app.schedule("cluster", {.every = 500ms}, note_tick("cluster"));
  app.schedule("node", {.every = 500ms, .per = gyre::Per::node}, note_tick("node"));
  app.schedule("endless", {.every = 200ms, .time_limit = gyre::forever, .role = gyre::Role::access},
               [=]() -> gyre::Step<> {
                 if (own->limit == 0) {
                   gyre::log::info("holding the schedule");
                   co_await gyre::sleep(gyre::forever);
                 }
                 co_await diaries["endless"].call<&Diary::write>(own->name);
               });
  app.schedule("data", {.every = 500ms, .role = gyre::Role::data}, note_tick("data"));
}

gyre::Step<> reign(gyre::Settings<Own> own) {
  const auto say = [&](const char* word) {
    gyre::log::info(word,
                    {{"at", gyre::Clock::now().time_since_epoch().count()}, {"name", own->name}});
  };
  say("crowned");
  try {
    co_await gyre::sleep(gyre::forever);
  } catch (const gyre::Error&) {
    say("deposed");
  }
}

}  // namespace

void gyre_module(gyre::App& app) {
  const auto own = app.handle<gyre::Settings<Own>>("own");
  app.session<Hits, &Hits::add, &Hits::read, &Hits::host, &Hits::add_soon, &Hits::hang,
              &Hits::relay>();
  add_route<&Hits::add>(app, "POST /hits/{key}");
  add_route<&Hits::read>(app, "GET /hits/{key}");
  add_route<&Hits::host>(app, "GET /host/{key}");
  add_route<&Hits::add_soon>(app, "POST /soon/{key}");
  add_route<&Hits::hang>(app, "POST /hang/{key}");
  app.cmd("POST /relay/{key}",
          [all = app.handle<gyre::Sessions<Hits>>()](const Key& of, gyre::http::Request request) {
            return all[of.key].call<&Hits::relay>(std::string(request.query()));
          });
  add_diary_writers(app, own);
  chat_module(app);

  app.cmd("GET /name", [=] { return own->name; });
  app.cmd("GET /limit", [=] { return own->limit; });
  app.cmd("GET /worker", [] { return std::to_string(getpid()); });
  app.cmd("GET /members/{key}", [rooms = app.handle<gyre::Topic<Line>>("rooms")](const Key& of) {
    return rooms[of.key].members();
  });
  app.group().use(gyre::http::RateLimit("api", {.requests = 5, .per = 1h})).cmd("GET /limited", [] {
    return "ok";
  });

  app.service<Quote>(gyre::Role::data);
  app.cmd("GET /quote/{item}",
          [quote = app.handle<gyre::Service<Quote>>()](const Quote::Request& request) {
            return gyre::timeout(request.item == "slow" ? 100ms : 20s, quote(request));
          });

  const auto cache = app.handle<gyre::Cache<LoadHits>>();
  app.cmd("GET /cached/{key}", [=](const Key& of) { return cache.get(of.key); });
  app.cmd("DELETE /cached/{key}", [=](const Key& of) { return cache.invalidate(of.key); });

  app.cmd("GET /found",
          [others = app.handle<gyre::http::Client>("others")]() -> gyre::Step<std::string> {
            co_return (co_await others.get("/name")).body;
          });
  app.handle<gyre::Background>().lead("throne", [=] { return reign(own); });
}
