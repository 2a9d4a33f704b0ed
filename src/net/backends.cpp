#include "net/backends.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include <gyre/core/combine.hpp>
#include <gyre/net/dns.hpp>
#include <gyre/observe/log.hpp>

#include "reflect/wording.hpp"

namespace gyre::net {
namespace {

// The resolver keeps each answer for its TTL, so this is only how soon after that it is asked.
constexpr Duration look_up_period = std::chrono::seconds(1);
constexpr unsigned most_doublings = 3;

}  // namespace

Backends::Backends(const CallPolicy& policy, std::string usual)
    : policy_(policy), name_(std::move(usual)), addresses_(policy.endpoints.size()) {
  for (std::size_t index = 0; index < addresses_.size(); ++index) {
    const std::string& endpoint = policy.endpoints[index];
    const auto parts = HostAndPort::parse(endpoint);
    if (endpoint.starts_with("unix:")) {
      addresses_[index] = {endpoint};
    } else if (!parts || parts->host.empty() || parts->host.contains('/')) {
      throw Error(Code::invalid_argument,
                  fmt::format(R"(the endpoint {} should look like "host:port" or "unix:/path")",
                              reflect::quote(endpoint)));
    }
  }
  if (addresses_.empty()) {
    addresses_ = {{name_}};
    rebuild();
  }
}

void Backends::look_up_soon(Loop& loop) {
  next_look_up_ = never;
  looking_up_ = std::make_unique<Scope>(loop);
  looking_up_->adopt(look_up());
}

Step<> Backends::look_up() {
  std::vector<Step<>> each;
  each.reserve(addresses_.size());
  for (std::size_t index = 0; index < addresses_.size(); ++index) {
    each.push_back(look_up_one(index));
  }
  co_await all(std::move(each));
  rebuild();
  next_look_up_ = later(Context::current().loop().now(), look_up_period);
  if (all_.empty()) {
    throw Error(Code::unavailable, last_cause_);
  }
}

// A name that cannot be looked up keeps the addresses that it had.
Step<> Backends::look_up_one(std::size_t index) {
  const std::string& endpoint = policy_.endpoints[index];
  if (endpoint.starts_with("unix:")) {
    co_return;
  }
  try {
    const auto [host, port] = *HostAndPort::parse(endpoint);
    const std::vector<Address> found = co_await resolve(std::string(host), port);
    addresses_[index].resize(found.size());
    std::ranges::transform(found, addresses_[index].begin(), &Address::to_string);
  } catch (const Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    last_cause_ = error.message();
  }
}

void Backends::rebuild() {
  std::set<std::string> wanted;
  for (const std::vector<std::string>& some : addresses_) {
    wanted.insert(some.begin(), some.end());
  }
  std::erase_if(all_, [&](const auto& backend) { return wanted.erase(backend->address) == 0; });
  for (const std::string& address : wanted) {
    all_.push_back(std::make_shared<Backend>(
        Backend{.address = address, .hash = XXH3_64bits(address.data(), address.size())}));
  }
}

// Hashing is by rendezvous: when a server goes or comes, only its own keys move.
std::shared_ptr<Backend> Backends::pick(TimePoint now, std::string_view key,
                                        std::span<const Backend* const> avoided) {
  const bool is_by_key = policy_.balance == Balance::hash && !key.empty();
  std::size_t best = all_.size();
  std::uint64_t best_cost = 0;
  for (std::size_t step = 0; step < all_.size(); ++step) {
    const std::size_t index = (turn_ + step) % all_.size();
    const Backend& backend = *all_[index];
    if ((backend.ejections > 0 && now < backend.next_trial) ||
        std::ranges::find(avoided, &backend) != avoided.end()) {
      continue;
    }
    std::uint64_t cost = 0;
    if (is_by_key) {
      cost = XXH3_64bits_withSeed(key.data(), key.size(), backend.hash);
    } else if (policy_.balance != Balance::round_robin) {
      cost = all_[index].use_count();
    }
    if (best == all_.size() || cost < best_cost) {
      best = index;
      best_cost = cost;
    }
  }
  if (best == all_.size()) {
    return nullptr;
  }
  turn_ = best + 1;
  if (Backend& chosen = *all_[best]; chosen.ejections > 0) {
    chosen.next_trial = later(now, time_out(chosen));
  }
  return all_[best];
}

Duration Backends::time_out(const Backend& backend) const {
  return policy_.eject_for * (1 << std::min(backend.ejections - 1, most_doublings));
}

void Backends::judge(Backend& backend, std::uint64_t epoch, Verdict verdict, std::string_view cause,
                     TimePoint now) {
  if (verdict == Verdict::answered) {
    backend.strikes = 0;
    if (std::exchange(backend.ejections, 0) > 0) {
      log::info("an endpoint is back", {{"client", name_}, {"endpoint", backend.address}});
    }
    return;
  }
  if (epoch != backend.epoch || policy_.eject_after == 0) {
    return;
  }
  ++backend.epoch;
  if (backend.ejections == 0) {
    // Slowness may be the callers' own haste, so it never costs more than half of the servers.
    const std::size_t ejected =
        std::ranges::count_if(all_, [](const auto& each) { return each->ejections > 0; });
    const bool can_be_spared = verdict != Verdict::slow || 2 * (ejected + 1) <= all_.size();
    if (!can_be_spared || ++backend.strikes < policy_.eject_after) {
      return;
    }
    log::warning("ejecting an endpoint",
                 {{"client", name_}, {"endpoint", backend.address}, {"cause", cause}});
  }
  last_cause_ = cause;
  ++backend.ejections;
  backend.next_trial = later(now, time_out(backend));
}

Error Backends::refusal() const {
  return {Code::unavailable,
          fmt::format("calls to {} are refused for now, since every endpoint keeps failing: {}",
                      name_, last_cause_)};
}

}  // namespace gyre::net
