#include "intake.hpp"

#include <numeric>

namespace collect {
namespace {

// Pieces of a batch, each of which fits a message of JetStream, or an entry of a Log, even if JSON
// spells each of its bytes with six.
class Pieces {
 public:
  void add(Event event) {
    constexpr std::size_t most_bytes = 128'000;
    const std::size_t bytes = sizeof(Event) + event.id.size() + event.visitor.size() +
                              event.name.size() + event.page.size() + event.referrer.size();
    if (all.empty() || bytes_ + bytes > most_bytes) {
      all.emplace_back();
      bytes_ = 0;
    }
    bytes_ += bytes;
    all.back().push_back(std::move(event));
  }

  std::vector<Events> all;

 private:
  std::size_t bytes_ = 0;
};

}  // namespace

Intake Intake::set_up(gyre::App& app, const Options& options) {
  Intake intake;
  intake.ledgers_ =
      app.session<Ledger, &Ledger::take, &Ledger::read, &Ledger::last>({.durable = true});
  if (options.store == Options::Store::jetstream) {
    intake.queue_ = app.handle<gyre::Queue<Events>>("events");
    // They have been acknowledged, so they wait out any outage of the Ledgers' store.
    app.consume(
        "events",
        [intake](Events events) -> gyre::Step<> { co_await intake.file(std::move(events)); },
        {.attempts = 1'000'000, .longest_backoff = std::chrono::seconds(10)});
  }
  return intake;
}

gyre::Step<std::size_t> Intake::file(Events events) const {
  std::array<Pieces, ledger_count> shares;
  for (Event& event : events) {
    shares.at(hash_of(event.id) % ledger_count).add(std::move(event));
  }
  std::vector<gyre::Step<std::size_t>> calls;
  for (unsigned ledger = 0; ledger < ledger_count; ++ledger) {
    for (const Events& piece : shares.at(ledger).all) {
      calls.push_back(ledgers_[ledger].call<&Ledger::take>(piece));
    }
  }
  const std::vector<std::size_t> fresh = co_await gyre::all(std::move(calls));
  co_return events.size() - std::reduce(fresh.begin(), fresh.end());
}

gyre::Step<std::optional<std::size_t>> Intake::store(Events events) const {
  if (!queue_) {
    co_return co_await file(std::move(events));
  }
  Pieces pieces;
  for (Event& event : events) {
    pieces.add(std::move(event));
  }
  co_await gyre::all(
      pieces.all, [this](const Events& piece) { return queue_->publish(piece); }, 64);
  co_return std::nullopt;
}

}  // namespace collect
