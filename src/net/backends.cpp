#include "net/backends.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <set>

#include <gyre/net/dns.hpp>
#include <gyre/observe/log.hpp>

#include "net/hosts.hpp"
#include "reflect/wording.hpp"

namespace gyre::net {
namespace {

// The resolver keeps each answer for its TTL, so this is only how soon after that it is asked.
constexpr Duration look_up_period = std::chrono::seconds(1);
constexpr unsigned most_ejection_doublings = 3;
constexpr std::string_view listed_prefix = "etcd:";
constexpr Duration listed_period{100};

// "etcd:2379" is a host and a port.
bool is_listed(const std::string& text) {
  return text.starts_with(listed_prefix) && text.size() > listed_prefix.size() &&
         !HostAndPort::parse(text);
}

}  // namespace

Backends::Backends(const CallPolicy& policy, std::string usual)
    : policy_(policy), name_(std::move(usual)) {
  for (const std::string& text : policy.endpoints) {
    const auto parts = HostAndPort::parse(text);
    if (!text.starts_with("unix:") && !is_listed(text) &&
        (!parts || parts->host.empty() || parts->host.contains('/'))) {
      throw Error(
          Code::invalid_argument,
          fmt::format(
              R"(the endpoint {} should look like "host:port", "unix:/path" or "etcd:NAME")",
              reflect::quote(text)));
    }
    Endpoint& endpoint = endpoints_.emplace_back();
    if (text.starts_with("unix:")) {
      endpoint.addresses = {text};
    } else if (is_listed(text)) {
      listed_.push_back(endpoints_.size() - 1);
      next_look_up_ = {};
    } else if (const auto address = Address::from_ip(parts->host, parts->port)) {
      endpoint.addresses = {address->to_string()};
    } else {
      names_.push_back(endpoints_.size() - 1);
      next_look_up_ = {};
    }
  }
  if (endpoints_.empty()) {
    endpoints_.push_back({{name_}});
  }
  rebuild();
}

// Each name has a Step of its own, so that one which gets no answer holds up no other.
void Backends::look_up_soon(Loop& loop) {
  next_look_up_ = later(loop.now(), listed_.empty() ? look_up_period : listed_period);
  for (const std::size_t index : listed_) {
    read_listed(loop, index);
  }
  if (!looking_up_) {
    looking_up_.emplace(loop);
  }
  for (const std::size_t index : names_) {
    if (!std::exchange(endpoints_[index].is_being_looked_up, true)) {
      looking_up_->adopt(look_up_one(index));
    }
  }
}

void Backends::read_listed(Loop& loop, std::size_t index) {
  const auto& listed = loop.service<Hosts>().listed;
  const std::string name = policy_.endpoints[index].substr(listed_prefix.size());
  if (listed && listed->contains(name)) {
    endpoints_[index].addresses = listed->at(name);
  } else {
    endpoints_[index].addresses.clear();
    last_cause_ = fmt::format(listed ? fmt::runtime("etcd lists no server under the name {}")
                                     : fmt::runtime(R"(the endpoint "etcd:{}" needs cluster.etcd)"),
                              name);
  }
  rebuild();
}

Step<> Backends::until_known() {
  while (all_.empty()) {
    if (std::ranges::none_of(endpoints_, &Endpoint::is_being_looked_up)) {
      throw Error(Code::unavailable, last_cause_);
    }
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

// A name that cannot be looked up keeps the addresses that it had.
Step<> Backends::look_up_one(std::size_t index) {
  Endpoint& endpoint = endpoints_[index];
  try {
    const auto [host, port] = *HostAndPort::parse(policy_.endpoints[index]);
    const std::vector<Address> found = co_await resolve(std::string(host), port);
    endpoint.addresses.resize(found.size());
    std::ranges::transform(found, endpoint.addresses.begin(), &Address::to_string);
    rebuild();
  } catch (const Error& error) {
    last_cause_ = error.message();
  }
  endpoint.is_being_looked_up = false;
  waiters_.wake_all();
}

void Backends::rebuild() {
  std::set<std::string> wanted;
  for (const Endpoint& endpoint : endpoints_) {
    wanted.insert(endpoint.addresses.begin(), endpoint.addresses.end());
  }
  std::erase_if(all_, [&](const auto& backend) { return wanted.erase(backend->address) == 0; });
  for (const std::string& address : wanted) {
    all_.push_back(std::make_shared<Backend>(
        Backend{.address = address, .hash = XXH3_64bits(address.data(), address.size())}));
  }
}

// Hashing is by rendezvous: when a server goes or comes, only its own keys move.
std::size_t Backends::choose(TimePoint now, std::string_view key,
                             std::span<const Backend* const> avoided, bool takes_slow) const {
  const bool is_by_key = policy_.balance == Balance::hash && !key.empty();
  std::size_t best = all_.size();
  std::uint64_t best_cost = 0;
  for (std::size_t step = 0; step < all_.size(); ++step) {
    const std::size_t index = (turn_ + step) % all_.size();
    const Backend& backend = *all_[index];
    const bool is_out = backend.ejections > 0 && now < backend.next_trial;
    if ((is_out && !(takes_slow && backend.is_ejected_as_slow)) ||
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
  return best;
}

// A slow server is better than none.
std::shared_ptr<Backend> Backends::pick(TimePoint now, std::string_view key,
                                        std::span<const Backend* const> avoided) {
  std::size_t best = choose(now, key, avoided, false);
  if (best == all_.size() && avoided.empty()) {
    best = choose(now, key, avoided, true);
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
  return policy_.eject_for * (1 << std::min(backend.ejections - 1, most_ejection_doublings));
}

// Slowness may be the callers' own haste, so it never costs more than half of those that work.
bool Backends::can_spare_slow_one() const {
  int margin = 0;
  for (const auto& each : all_) {
    margin += each->ejections == 0 ? 1 : 0;
    margin -= each->ejections > 0 && each->is_ejected_as_slow ? 1 : 0;
  }
  return margin >= 2;
}

void Backends::judge(Backend& backend, std::uint64_t epoch, Verdict verdict, std::string_view cause,
                     TimePoint now) {
  if (verdict == Verdict::answered || verdict == Verdict::late) {
    backend.strikes = 0;
    backend.slow_strikes = verdict == Verdict::late ? backend.slow_strikes : 0;
    if (backend.ejections > 0 && epoch == backend.epoch) {
      backend.ejections = backend.slow_strikes = 0;
      log::info("an endpoint is back", {{"client", name_}, {"endpoint", backend.address}});
    }
    return;
  }
  if (verdict == Verdict::pending || epoch != backend.epoch || policy_.eject_after == 0) {
    return;
  }
  ++backend.epoch;
  const bool is_slow = verdict == Verdict::slow;
  if (backend.ejections == 0) {
    unsigned& strikes = is_slow ? backend.slow_strikes : backend.strikes;
    if (++strikes < policy_.eject_after || (is_slow && !can_spare_slow_one())) {
      return;
    }
    log::warning("ejecting an endpoint",
                 {{"client", name_}, {"endpoint", backend.address}, {"cause", cause}});
  }
  last_cause_ = cause;
  backend.is_ejected_as_slow = is_slow;
  ++backend.ejections;
  backend.next_trial = later(now, time_out(backend));
}

Error Backends::refusal() const {
  return {Code::unavailable,
          fmt::format("calls to {} are refused for now, since every endpoint keeps failing: {}",
                      name_, last_cause_)};
}

}  // namespace gyre::net
