#include "figures.hpp"

#include <algorithm>

#include <gyre/reflect/json.hpp>

namespace collect {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t piece_size = 512'000;
constexpr std::size_t pieces_at_once = 8;
constexpr std::size_t most_minutes = std::chrono::days(92) / 1min;
constexpr gyre::Duration time_between_checkpoints = 30s;

}  // namespace

void Checkpoint::complete(Numbers numbers) {
  // The call of a Figures that has crashed may come late.
  if (numbers > whole) {
    pieces.trim(std::ranges::min(numbers) - 1);
    whole = std::move(numbers);
  }
}

gyre::Step<gyre::Bytes> Checkpoint::read(std::uint64_t number) const {
  auto found = co_await pieces.after(number - 1, 1);
  if (found.empty() || found.front().number != number) {
    throw gyre::Error(gyre::Code::unavailable, "the checkpoint has just been replaced");
  }
  co_return std::move(found.front().value);
}

gyre::Step<> Figures::on_load() {
  const auto checkpoint = checkpoints[self.key()];
  std::string json;
  for (const std::uint64_t number : co_await checkpoint.call<&Checkpoint::contents>()) {
    json += (co_await checkpoint.call<&Checkpoint::read>(number)).data;
  }
  if (!json.empty()) {
    tally = gyre::from_json<Tally>(json);
  }
  self.timer("save").every<&Figures::save>(time_between_checkpoints);
}

gyre::Step<> Figures::save() {
  if (is_saved) {
    co_return;
  }
  const auto checkpoint = checkpoints[self.key()];
  const std::string json = gyre::to_json(tally);
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < json.size(); start += piece_size) {
    pieces.push_back(std::string_view(json).substr(start, piece_size));
  }
  const auto add = [&](std::string_view piece) {
    return checkpoint.call<&Checkpoint::add>(gyre::Bytes{std::string(piece)});
  };
  co_await checkpoint.call<&Checkpoint::complete>(co_await gyre::all(pieces, add, pieces_at_once));
  is_saved = true;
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

void Figures::count(unsigned ledger, std::uint64_t after, std::uint64_t last, Share share) {
  std::uint64_t& position = tally.positions.at(ledger);
  if (position < after || position >= last) {
    return;
  }
  if (const std::uint64_t wanted = last - position; wanted < share.starts.size()) {
    share.pack.text.erase(0, share.starts[share.starts.size() - wanted]);
  }
  Event event;
  for (Pack::Reader reader(share.pack); reader.read(event);) {
    add(event);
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
