#include "tool/evaluation.hpp"

#include <algorithm>
#include <cmath>

#include <gyre/core/loop.hpp>
#include <gyre/http_client.hpp>

#include "engine/reply.hpp"
#include "tool/progress.hpp"

namespace recommend {
namespace {

constexpr std::size_t count = 10;

double gain_at(std::size_t place) {
  return 1 / std::log2(static_cast<double>(place) + 2);
}

// A cold Cache or a busy machine is no fault of the model's.
Recommendations ask(gyre::Loop& loop, const gyre::http::Client& service, const std::string& user) {
  for (int tries = 0; tries < 50; ++tries) {
    auto reply =
        gyre::run(loop, service.get<Recommendations>({"/recommend/{}?count={}", user, count}));
    if (!reply.degraded) {
      return reply;
    }
  }
  throw std::runtime_error("the service keeps answering degraded; see its log");
}

}  // namespace

Quality evaluate(Dataset data, const std::string& url) {
  const std::vector<std::vector<Rating>> held = hold_out(data);
  gyre::Loop loop;
  const gyre::http::Client service({.url = gyre::Secret(url)});
  Quality quality;
  Progress progress("asking", held.size());
  for (Row user = 0; user < held.size(); progress.reach(++user)) {
    if (held[user].empty()) {
      continue;
    }
    double ideal = 0;
    for (std::size_t place = 0; place < std::min(count, held[user].size()); ++place) {
      ideal += gain_at(place);
    }
    std::size_t place = 0;
    for (const Item& item : ask(loop, service, data.users.ids[user]).items) {
      const auto is_it = [&](const Rating& rating) {
        return data.items.ids[rating.item] == item.id;
      };
      if (std::ranges::any_of(data.histories[user], is_it)) {
        throw std::runtime_error("the service recommends what the user " + data.users.ids[user] +
                                 " has had; train its model on these ratings, with --hold-out");
      }
      if (std::ranges::any_of(held[user], is_it)) {
        quality.precision += 1.0 / count;
        quality.ndcg += gain_at(place) / ideal;
      }
      ++place;
    }
    ++quality.users;
  }
  if (quality.users == 0) {
    throw std::runtime_error("no user has five ratings, so nothing is held out");
  }
  quality.precision /= static_cast<double>(quality.users);
  quality.ndcg /= static_cast<double>(quality.users);
  return quality;
}

}  // namespace recommend
