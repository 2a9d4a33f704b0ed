#include <algorithm>

#include "figures.hpp"

namespace collect {

Follower Follower::set_up(gyre::App& app) {
  app.session<Checkpoint, &Checkpoint::add, &Checkpoint::complete, &Checkpoint::contents,
              &Checkpoint::read>({.durable = true});
  Follower follower;
  follower.ledgers_ = app.handle<gyre::Sessions<Ledger>>();
  follower.figures_ =
      app.session<Figures, &Figures::save, &Figures::positions, &Figures::count, &Figures::totals,
                  &Figures::minutes, &Figures::top, &Figures::counts_of, &Figures::funnel>();
  // One for each Ledger, so that they can run in several workers.
  for (unsigned ledger = 0; ledger < ledger_count; ++ledger) {
    app.schedule("follow-" + std::to_string(ledger),
                 {.every = std::chrono::milliseconds(250), .time_limit = gyre::forever},
                 [follower, ledger] { return follower.follow(ledger); });
  }
  return follower;
}

gyre::Step<> Follower::catch_up() const {
  gyre::Scope scope;
  for (unsigned ledger = 0; ledger < ledger_count; ++ledger) {
    scope.adopt(follow(ledger));
  }
  co_await scope.join();
}

gyre::Step<> Follower::follow(unsigned ledger) const {
  const auto goal = co_await ledgers_[ledger].call_if_exists<&Ledger::last>();
  while (goal) {
    std::uint64_t after = UINT64_MAX;
    for (const Positions& positions : co_await ask_all<&Figures::positions>()) {
      after = std::min(after, positions.at(ledger));
    }
    if (after >= *goal) {
      break;
    }
    auto entries = co_await ledgers_[ledger].call<&Ledger::read>(after);
    // They have been dropped for their age.
    if (entries.empty()) {
      entries.push_back({*goal, {}});
    }
    co_await hand_out(ledger, after, entries);
  }
}

gyre::Step<> Follower::hand_out(unsigned ledger, std::uint64_t after,
                                const std::vector<Ledger::Entry>& entries) const {
  std::array<Share, figures_count> shares;
  for (const Ledger::Entry& entry : entries) {
    for (Share& share : shares) {
      share.starts.push_back(share.pack.text.size());
    }
    Event event;
    for (Pack::Reader reader(entry.pack); reader.read(event);) {
      shares.at(hash_of(event.visitor) % figures_count).pack.text += reader.packed();
    }
  }
  std::vector<gyre::Step<>> calls;
  calls.reserve(figures_count);
  for (unsigned index = 0; index < figures_count; ++index) {
    calls.push_back(figures_[index].call<&Figures::count>(ledger, after, entries.back().number,
                                                          std::move(shares.at(index))));
  }
  co_await gyre::all(std::move(calls));
}

}  // namespace collect
