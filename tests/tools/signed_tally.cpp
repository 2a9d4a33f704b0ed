// For `./dev faults` and `./dev soak`: durable counters that log which add made each count. With
// counts alone, an add that ran twice could pass for one whose outcome its client never learnt.

#include <gyre/http.hpp>

namespace {

struct SignedTally {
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
  gyre::Sessions<SignedTally> tallies;

  gyre::Step<Hits> operator()(const Request& request) const {
    co_return Hits{co_await tallies[request.key].call<&SignedTally::add>(request.serial)};
  }
};

struct Read {
  gyre::Sessions<SignedTally> tallies;

  gyre::Step<Hits> operator()(const Request& request) const {
    co_return Hits{co_await tallies[request.key].call<&SignedTally::read>()};
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.session<SignedTally, &SignedTally::add, &SignedTally::read>({.durable = true});
  app.cmd<Add>("POST /tally/{key}/{serial}");
  app.cmd<Read>("GET /tally/{key}/{serial}");
}
