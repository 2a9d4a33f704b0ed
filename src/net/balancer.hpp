// Carries out a CallPolicy for any kind of client: it chooses where each attempt goes, and whether
// there is another. The client supplies only the attempt.
#pragma once

#include <list>

#include <gyre/core/loop.hpp>
#include <gyre/core/wait_queue.hpp>

#include "net/backends.hpp"

namespace gyre::net {

/// The base of what an attempt gives. It throws only what no other attempt could mend.
struct Tried {
  Verdict verdict = Verdict::answered;
  /// Unless it was answered: why not.
  std::string cause;
};

struct CallTerms {
  /// Whether it does no harm to run twice.
  bool is_safe = false;
  /// For hashing. It lasts as long as the call.
  std::string_view key;
};

class Balancer {
 public:
  /// As for Backends.
  Balancer(const CallPolicy& policy, std::string usual);

  /// Awaits `attempt(const std::shared_ptr<Backend>&)` as often as the policy says, and gives the
  /// answer, or else the last failure. Throws `unavailable` if no endpoint is in service.
  template <class Result, class Attempt>
  Step<Result> call(CallTerms terms, Attempt attempt) {
    Course course(*this, terms);
    if (!backends_.are_known(course.loop)) {
      co_await backends_.until_known();
    }
    for (std::shared_ptr<Backend> backend = course.begin();;) {
      Try first(course, std::move(backend));
      Result result{};
      if (course.can_hedge()) {
        result = co_await race<Result>(course, first, attempt);
      } else {
        result = first.judged(co_await attempt(first.backend));
      }
      if (is_final(result.verdict) || !course.takes_retry(result.verdict)) [[likely]] {
        co_return result;
      }
      backend = course.pick_untried();
      if (!backend) {
        backend = co_await course.pause_and_pick();
      }
      if (!backend) {
        co_return result;
      }
    }
  }

  /// For an attempt that was `pending`.
  Backends& backends() { return backends_; }

 private:
  /// One call's way through its attempts.
  class Course {
   public:
    Course(Balancer& its_balancer, const CallTerms& terms)
        : balancer(its_balancer), loop(Context::current().loop()), terms_(terms) {}

    std::shared_ptr<Backend> begin();
    bool can_hedge() const { return terms_.is_safe && balancer.policy_.hedge_after; }
    /// Both spend from the budget.
    bool takes_retry(Verdict verdict);
    std::shared_ptr<Backend> pick_for_hedge(const Backend& first, bool is_first_hedge);
    /// For a hedge that never left.
    void refund();
    std::shared_ptr<Backend> pick_untried();
    Step<std::shared_ptr<Backend>> pause_and_pick();

    Balancer& balancer;
    Loop& loop;
    std::vector<const Backend*> tried;

   private:
    bool spend();

    CallTerms terms_;
    unsigned sent_ = 1;
    unsigned pauses_ = 0;
  };

  /// One attempt. If the caller's deadline ends it, its server counts as slow.
  class Try {
   public:
    Try(Course& course, std::shared_ptr<Backend> chosen)
        : backend(std::move(chosen)),
          course_(course),
          epoch_(backend->epoch),
          start_(course.loop.now()),
          deadline_(Context::current().deadline()) {}
    Try(const Try&) = delete;
    ~Try();

    template <class Result>
    Result judged(Result result) {
      judge(result.verdict, result.cause);
      return result;
    }
    /// The first verdict stands.
    void judge(Verdict verdict, std::string_view cause);

    const std::shared_ptr<Backend> backend;

   private:
    Course& course_;
    std::uint64_t epoch_;
    TimePoint start_;
    TimePoint deadline_;
    bool is_judged_ = false;
  };

  // The loser is destroyed where it waits, which spares each call the exception of a cancellation.
  template <class Result, class Attempt>
  Step<Result> race(Course& course, Try& first, Attempt& attempt) {
    std::optional<Result> result;
    std::exception_ptr error;
    unsigned running = 1;
    WaitQueue news;
    const auto is_decided = [&] {
      return running == 0 || error || (result && is_final(result->verdict));
    };
    const auto run = [&](Try& one) -> Step<> {
      try {
        Result own = one.judged(co_await attempt(one.backend));
        if (own.verdict == Verdict::unsent && &one != &first) {
          course.refund();
        }
        if (!result || !is_final(result->verdict)) {
          result = std::move(own);
        }
      } catch (...) {
        error = std::current_exception();
      }
      --running;
      news.wake_all();
    };
    MemberTimer<WaitQueue, &WaitQueue::wake_all> timer(news);
    course.loop.set_timer(timer, *policy_.hedge_after);
    std::list<Try> hedges;
    Scope scope;
    scope.adopt(run(first));
    while (!is_decided()) {
      WaitQueue::Place place(news);
      co_await place;
      // The time has come, or one of two has failed.
      if (running == 1 && !is_decided()) {
        if (auto other = course.pick_for_hedge(*first.backend, hedges.empty())) {
          ++running;
          scope.adopt(run(hedges.emplace_back(course, std::move(other))));
        }
      }
    }
    if (error && !(result && is_final(result->verdict))) {
      std::rethrow_exception(error);
    }
    first.judge(Verdict::slow, "it answers later than a hedge does");
    co_return std::move(*result);
  }

  const CallPolicy& policy_;
  Backends backends_;
  double budget_;
};

}  // namespace gyre::net
