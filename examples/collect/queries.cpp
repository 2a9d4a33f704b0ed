#include "queries.hpp"

#include <openssl/crypto.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <gyre/net/address.hpp>

namespace collect {
namespace {

using namespace std::chrono_literals;
using Moment = std::chrono::sys_time<gyre::Duration>;
using List = Figures::List;

struct SummaryQuery {
  unsigned top = 10;

  static void constrain(gyre::Rules<SummaryQuery> rules) {
    rules(&SummaryQuery::top).range(1, 1000);
  }
};

struct Summary {
  struct Page {
    std::string page;
    std::uint64_t count;
  };
  struct Referrer {
    std::string referrer;
    std::uint64_t count;
  };

  std::uint64_t events;
  std::uint64_t visitors;
  std::uint64_t visits;
  std::vector<Page> top_pages;
  std::vector<Referrer> top_referrers;
};

struct MinutesQuery {
  /// By default, the minutes end with the latest event, or now if that is ahead.
  std::optional<Moment> from;
  std::optional<Moment> to;
  unsigned minutes = 60;

  static void constrain(gyre::Rules<MinutesQuery> rules) {
    rules(&MinutesQuery::minutes).range(1, 44'640);
  }
};

struct Series {
  Moment from;
  std::vector<std::uint64_t> counts;
};

struct Stage {
  std::string step;
  std::uint64_t visitors;
};

template <class Counts>
void add_up(std::vector<std::uint64_t>& sums, const std::vector<Counts>& parts) {
  for (const Counts& part : parts) {
    std::ranges::transform(sums, part, sums.begin(), std::plus());
  }
}

gyre::Step<Figures::Totals> totals_of(const Follower& follower) {
  co_await follower.catch_up();
  Figures::Totals all;
  for (const Figures::Totals& part : co_await follower.ask_all<&Figures::totals>()) {
    all = {all.events + part.events, all.visitors + part.visitors, all.visits + part.visits,
           std::max(all.last_minute, part.last_minute)};
  }
  co_return all;
}

// Each Figures names its commonest, and then all of them count those.
template <class Row>
gyre::Step<std::vector<Row>> top_of(const Follower& follower, List list, std::size_t count) {
  std::set<std::string> named;
  for (auto& part : co_await follower.ask_all<&Figures::top>(list, count + 50)) {
    named.insert(part.begin(), part.end());
  }
  const std::vector<std::string> texts(named.begin(), named.end());
  std::vector<std::uint64_t> sums(texts.size());
  add_up(sums, co_await follower.ask_all<&Figures::counts_of>(list, texts));
  std::multimap<std::uint64_t, std::string_view, std::greater<>> ranked;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    ranked.emplace(sums[index], texts[index]);
  }
  std::vector<Row> rows;
  for (auto each = ranked.begin(); each != ranked.end() && rows.size() < count; ++each) {
    rows.push_back({std::string(each->second), each->first});
  }
  co_return rows;
}

gyre::Step<Summary> summarise(const Follower& follower, SummaryQuery query) {
  const Figures::Totals totals = co_await totals_of(follower);
  auto [pages, referrers] =
      co_await gyre::all(top_of<Summary::Page>(follower, List::pages, query.top),
                         top_of<Summary::Referrer>(follower, List::referrers, query.top));
  co_return Summary{totals.events, static_cast<std::uint64_t>(std::llround(totals.visitors)),
                    totals.visits, std::move(pages), std::move(referrers)};
}

gyre::Step<Series> count_minutes(const Follower& follower, MinutesQuery query) {
  const Figures::Totals totals = co_await totals_of(follower);
  const std::int64_t now = gyre::Duration(time_now()) / 1min;
  std::int64_t last = totals.events > 0 ? std::min(totals.last_minute, now) : now;
  if (query.from && query.to) {
    throw gyre::Error(gyre::Code::invalid_argument, "give `minutes` with `from` or `to`, not both");
  }
  if (query.from) {
    last = (query.from->time_since_epoch() / 1min) + query.minutes - 1;
  } else if (query.to) {
    last = query.to->time_since_epoch() / 1min;
  }
  const std::int64_t first = std::max<std::int64_t>(last, 0) + 1 - query.minutes;
  Series series{Moment(first * 1min), std::vector<std::uint64_t>(query.minutes)};
  for (const Minutes& part :
       co_await follower.ask_all<&Figures::minutes>(first, first + query.minutes - 1)) {
    for (const auto& [minute, count] : part) {
      series.counts.at(static_cast<std::size_t>(minute - first)) += count;
    }
  }
  co_return series;
}

gyre::Step<std::map<std::string, std::vector<Stage>>> count_funnels(const Follower& follower,
                                                                    const Options& options) {
  co_await follower.catch_up();
  std::map<std::string, std::vector<Stage>> funnels;
  for (const auto& [name, steps] : options.funnels) {
    std::vector<std::uint64_t> sums(steps.size());
    add_up(sums, co_await follower.ask_all<&Figures::funnel>(steps));
    for (std::size_t index = 0; index < steps.size(); ++index) {
      funnels[name].push_back({steps[index], sums[index]});
    }
  }
  co_return funnels;
}

// A proxy on this machine would make any client look local, and so would a name that points here.
bool is_from_this_machine(const gyre::http::Request& request) {
  const auto address = gyre::net::Address::from_ip(request.client_address(), 0);
  const auto is_in = [&](const char* network) {
    return address && gyre::net::Network::parse(network).contains(*address);
  };
  const std::string_view host = request.header("Host").value_or("");
  const std::string_view name =
      host.substr(0, host.starts_with('[') ? host.find(']') + 1 : host.find(':'));
  return (is_in("127.0.0.0/8") || is_in("::1")) &&
         (name == "localhost" || name == "[::1]" || gyre::net::Address::from_ip(name, 0)) &&
         !request.header("Forwarded") && !request.header("X-Forwarded-For") &&
         !request.header("X-Real-IP");
}

// Its time tells nothing of how much of the token is right.
bool bears(const gyre::http::Request& request, const gyre::Secret& token) {
  const std::string expected = "Bearer " + token.reveal();
  const std::string_view given = request.header("Authorization").value_or("");
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

}  // namespace

gyre::http::Group guarded_api(gyre::App& app, const gyre::Settings<Options>& options) {
  if (options->token && options->token->reveal().size() < 16) {
    throw gyre::Error(gyre::Code::invalid_argument,
                      "settings.collect.token needs at least 16 characters");
  }
  return app.group("/api").use(
      [options](gyre::http::Request request, gyre::http::ReplyHeaders headers) {
        headers.set("Cache-Control", "no-store");
        if (options->token && !bears(request, *options->token)) {
          headers.set("WWW-Authenticate", "Bearer");
          throw gyre::Error(gyre::Code::unauthenticated, "give the token");
        }
        if (!options->token && !is_from_this_machine(request)) {
          throw gyre::Error(gyre::Code::permission_denied,
                            "set settings.collect.token to read the figures from elsewhere");
        }
      });
}

void add_queries(gyre::http::Group& api, const Follower& follower,
                 const gyre::Settings<Options>& options) {
  api.cmd("GET /summary", [follower](SummaryQuery query) { return summarise(follower, query); });
  api.cmd("GET /minutes",
          [follower](MinutesQuery query) { return count_minutes(follower, query); });
  api.cmd("GET /funnels", [follower, options] { return count_funnels(follower, *options); });
}

}  // namespace collect
