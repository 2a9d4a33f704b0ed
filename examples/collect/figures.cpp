#include "figures.hpp"

#include <algorithm>

#include <gyre/reflect/json.hpp>

namespace collect {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t piece_size = 512'000;
constexpr std::size_t most_pieces = 10'000;
constexpr std::size_t most_minutes = std::chrono::days(92) / 1min;
constexpr gyre::Duration time_between_checkpoints = 30s;

}  // namespace

void Checkpoint::write(const std::string& json) {
  pieces.trim(pieces.last());
  for (std::size_t start = 0; start < json.size(); start += piece_size) {
    pieces.append({json.substr(start, piece_size)});
  }
}

gyre::Step<std::string> Checkpoint::read() const {
  std::string json;
  for (const auto& piece : co_await pieces.latest(most_pieces)) {
    json += piece.value.data;
  }
  co_return json;
}

gyre::Step<> Figures::on_load() {
  if (const auto json = co_await checkpoints[self.key()].call_if_exists<&Checkpoint::read>()) {
    tally = gyre::from_json<Tally>(*json);
  }
  self.timer("save").every<&Figures::save>(time_between_checkpoints);
}

gyre::Step<> Figures::save() {
  if (!is_saved) {
    co_await checkpoints[self.key()].call<&Checkpoint::write>(gyre::to_json(tally));
    is_saved = true;
  }
}

void Figures::add(const Event& event) {
  ++tally.events;
  ++tally.minutes[gyre::Duration(event.time) / 1min];
  if (tally.minutes.size() > most_minutes) {
    tally.minutes.erase(tally.minutes.begin());
  }
  const std::uint64_t visitor = hash_of(event.visitor);
  tally.visitors.add(visitor);
  tally.journeys.add(visitor, event, *collect);
  if (event.is_view()) {
    tally.pages.add(event.page);
  }
  if (event.is_view() && !event.referrer.empty()) {
    tally.referrers.add(event.referrer);
  }
}

void Figures::count(unsigned ledger, std::uint64_t after, std::uint64_t last, const Pack& share) {
  std::uint64_t& position = tally.positions.at(ledger);
  if (position < after || position >= last) {
    return;
  }
  Event event;
  for (Pack::Reader reader(share); reader.read(event);) {
    if (position == after || std::stoull(std::string(event.id)) > position) {
      add(event);
    }
  }
  position = last;
  is_saved = false;
}

Figures::Totals Figures::totals() const {
  return {tally.events, tally.visitors.estimate(), tally.journeys.visits,
          tally.minutes.empty() ? 0 : tally.minutes.rbegin()->first};
}

Minutes Figures::minutes(std::int64_t first, std::int64_t last) const {
  return {tally.minutes.lower_bound(first), tally.minutes.upper_bound(last)};
}

std::vector<std::uint64_t> Figures::counts_of(List list,
                                              const std::vector<std::string>& texts) const {
  std::vector<std::uint64_t> counts(texts.size());
  std::ranges::transform(texts, counts.begin(),
                         [&](const std::string& text) { return of(list).count_of(text); });
  return counts;
}

}  // namespace collect
