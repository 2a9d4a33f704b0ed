// The service that `./dev faults` breaks: durable counters that log which add made each count. With
// counts alone, an add that ran twice could pass for one whose outcome its client never learnt.

#include <gyre/http.hpp>

namespace {

struct Tally {
  gyre::Log<std::int64_t> adds;
  std::int64_t hits = 0;

  std::int64_t add(std::int64_t serial) {
    adds.append(serial);
    return ++hits;
  }
  std::int64_t read() const { return hits; }
};

struct Request {
  std::string key;
  std::int64_t serial;
};

struct Hits {
  std::int64_t hits;
};

struct Add {
  gyre::Sessions<Tally> tallies;

  gyre::Step<Hits> operator()(const Request& request) const {
    co_return Hits{co_await tallies[request.key].call<&Tally::add>(request.serial)};
  }
};

struct Read {
  gyre::Sessions<Tally> tallies;

  gyre::Step<Hits> operator()(const Request& request) const {
    co_return Hits{co_await tallies[request.key].call<&Tally::read>()};
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.session<Tally, &Tally::add, &Tally::read>({.durable = true});
  app.cmd<Add>("POST /tally/{key}/{serial}");
  app.cmd<Read>("GET /tally/{key}/{serial}");
}
