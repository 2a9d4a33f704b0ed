#include "intake.hpp"

#include <numeric>

namespace collect {
namespace {

// Two such Packs fit a message of JetStream, or an entry of a Log, even if JSON spells each of
// their bytes with six.
constexpr std::size_t full_pack = 64'000;

Pack& open_pack(std::vector<Pack>& packs) {
  return packs.empty() || packs.back().text.size() >= full_pack ? packs.emplace_back()
                                                                : packs.back();
}

}  // namespace

void Shipment::add(const Event& event) {
  open_pack(packs_.at(hash_of(event.id) % ledger_count)).add(event);
  ++size_;
}

Intake Intake::set_up(gyre::App& app, const Options& options) {
  Intake intake;
  intake.ledgers_ =
      app.session<Ledger, &Ledger::take, &Ledger::read, &Ledger::last>({.durable = true});
  if (options.store == Options::Store::jetstream) {
    intake.queue_ = app.handle<gyre::Queue<Pack>>("events");
    const auto consume = [intake](const gyre::nats::Batch<Pack>& messages) -> gyre::Step<> {
      Shipment shipment;
      for (const auto& message : messages) {
        Event event;
        for (Pack::Reader reader(message.value); reader.read(event);) {
          shipment.add(event);
        }
      }
      co_await intake.file(std::move(shipment));
    };
    // They have been acknowledged, so they wait out any outage of the Ledgers' store.
    app.consume("events", consume,
                {.attempts = 1'000'000, .longest_backoff = std::chrono::seconds(10)});
  }
  return intake;
}

gyre::Step<std::size_t> Intake::file(Shipment shipment) const {
  std::vector<gyre::Step<std::size_t>> calls;
  for (unsigned ledger = 0; ledger < ledger_count; ++ledger) {
    for (Pack& pack : shipment.packs_.at(ledger)) {
      calls.push_back(ledgers_[ledger].call<&Ledger::take>(std::move(pack)));
    }
  }
  const std::vector<std::size_t> fresh = co_await gyre::all(std::move(calls));
  co_return shipment.size() - std::reduce(fresh.begin(), fresh.end());
}

gyre::Step<std::optional<std::size_t>> Intake::store(Shipment shipment) const {
  if (!queue_) {
    co_return co_await file(std::move(shipment));
  }
  std::vector<Pack> messages;
  for (const std::vector<Pack>& packs : shipment.packs_) {
    for (const Pack& pack : packs) {
      open_pack(messages).text += pack.text;
    }
  }
  co_await gyre::all(
      messages, [this](const Pack& message) { return queue_->publish(message); }, 64);
  co_return std::nullopt;
}

}  // namespace collect
