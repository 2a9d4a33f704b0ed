#include "net/balancer.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace gyre::net {
namespace {

// Enough for all the calls that are under way on a server when it dies.
constexpr double most_saved_retries = 1000;
constexpr Duration first_pause{20};
constexpr unsigned most_doublings = 5;

}  // namespace

Balancer::Balancer(const CallPolicy& policy, std::string usual)
    : policy_(policy),
      backends_(policy, std::move(usual)),
      budget_(policy.retry_budget > 0 ? most_saved_retries : 0) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) {
      throw Error(Code::invalid_argument, rule);
    }
  };
  require(policy.attempts >= 1 && policy.attempts <= 10, "policy.attempts must be from 1 to 10");
  require(policy.retry_budget >= 0 && policy.retry_budget <= 10,
          "policy.retry_budget must be from 0 to 10");
  require(policy.eject_for > Duration::zero() && policy.eject_for <= std::chrono::hours(1),
          "policy.eject_for must be from 1ms to 1h");
  require(!policy.hedge_after || (policy.hedge_after > Duration::zero() && policy.attempts > 1),
          "policy.hedge_after must be above 0, and needs at least 2 attempts");
}

std::shared_ptr<Backend> Balancer::Course::begin() {
  balancer.budget_ = std::min(balancer.budget_ + balancer.policy_.retry_budget, most_saved_retries);
  std::shared_ptr<Backend> backend = pick_untried();
  if (!backend) {
    throw balancer.backends_.refusal();
  }
  return backend;
}

bool Balancer::Course::spend() {
  if (sent_ >= balancer.policy_.attempts || balancer.budget_ < 1) {
    return false;
  }
  ++sent_;
  --balancer.budget_;
  return true;
}

// A call that never left adds no load, and can do no harm.
bool Balancer::Course::takes_retry(Verdict verdict) {
  return verdict == Verdict::unsent || (terms_.is_safe && spend());
}

std::shared_ptr<Backend> Balancer::Course::pick_untried() {
  return balancer.backends_.pick(loop.now(), terms_.key, tried);
}

// One address may well have several servers behind it.
std::shared_ptr<Backend> Balancer::Course::pick_for_hedge(const Backend& first,
                                                          bool is_first_hedge) {
  if (!spend()) {
    return nullptr;
  }
  tried.push_back(&first);
  std::shared_ptr<Backend> other = pick_untried();
  if (!other && is_first_hedge) {
    other = balancer.backends_.pick(loop.now(), terms_.key, {});
  }
  if (other) {
    tried.push_back(other.get());
  } else {
    refund();
  }
  return other;
}

void Balancer::Course::refund() {
  --sent_;
  ++balancer.budget_;
}

// Every endpoint has had its turn. The jitter keeps callers that failed together from coming back
// together.
Step<std::shared_ptr<Backend>> Balancer::Course::pause_and_pick() {
  if (++pauses_ >= balancer.policy_.attempts) {
    co_return nullptr;
  }
  const Duration pause = first_pause * (1 << std::min(pauses_ - 1, most_doublings));
  co_await sleep(pause + Duration(draw_random() % pause.count()));
  tried.clear();
  co_return pick_untried();
}

Balancer::Try::~Try() {
  if (course_.loop.now() >= deadline_) [[unlikely]] {
    judge(Verdict::slow, "it does not answer by its callers' deadlines");
  }
}

void Balancer::Try::judge(Verdict verdict, std::string_view cause) {
  if (!std::exchange(is_judged_, true)) {
    const TimePoint now = course_.loop.now();
    const bool is_late =
        now > later(start_, course_.balancer.policy_.hedge_after.value_or(forever));
    verdict = verdict == Verdict::answered && is_late ? Verdict::late : verdict;
    course_.balancer.backends_.judge(*backend, epoch_, verdict, cause, now);
    if (!is_final(verdict)) {
      course_.tried.push_back(backend.get());
    }
  }
}

}  // namespace gyre::net
