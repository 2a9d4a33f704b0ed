// Ways to wait for several Steps, or for one against the clock. Each returns only when all of its
// Steps have ended, so they may refer to the caller's variables. Cancellation passes down to them.
#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <gyre/core/scope.hpp>

namespace gyre {

/// Stands for the result of a `Step<void>` in a tuple.
struct Done {
  bool operator==(const Done&) const = default;
};

namespace detail {

template <class T>
using OrDone = std::conditional_t<std::is_void_v<T>, Done, T>;

template <class T>
OrDone<T> take_or_done(const Step<T>& step) {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return step.take_result();
  }
}

Step<> run_within(Duration limit, Frame& frame);

template <class T>
using Results = std::conditional_t<std::is_void_v<T>, void, std::vector<OrDone<T>>>;

/// How many Steps run at once. Throws if the limit is 0.
std::size_t count_lanes(std::size_t elements, std::size_t limit);

// Each lane takes the next element as soon as it has finished with its last.
template <class T, class Range, class Function>
Step<Results<T>> run_in_lanes(Range range, Function function, std::size_t limit) {
  std::size_t count = 0;
  for ([[maybe_unused]] auto&& element : range) {
    ++count;
  }
  std::vector<std::optional<OrDone<T>>> slots(std::is_void_v<T> ? 0 : count);
  auto next = std::begin(range);
  std::size_t started = 0;
  const auto lane = [&]() -> Step<> {
    while (started < count) {
      [[maybe_unused]] const std::size_t index = started++;
      auto&& element = *next;
      ++next;
      if constexpr (std::is_void_v<T>) {
        co_await function(element);
      } else {
        slots[index].emplace(co_await function(element));
      }
    }
  };
  Scope scope;
  for (std::size_t lanes = count_lanes(count, limit); lanes > 0; --lanes) {
    scope.adopt(lane());
  }
  co_await scope.join();
  if constexpr (!std::is_void_v<T>) {
    std::vector<T> results;
    results.reserve(count);
    for (std::optional<T>& slot : slots) {
      results.push_back(std::move(*slot));
    }
    co_return results;
  }
}

}  // namespace detail

/// Runs the Steps side by side and returns all results. The first failure cancels the rest, and
/// is thrown.
template <class... T>
Step<std::tuple<detail::OrDone<T>...>> all(Step<T>... steps) {
  Scope scope;
  (scope.borrow(steps.frame()), ...);
  co_await scope.join();
  co_return std::tuple<detail::OrDone<T>...>{detail::take_or_done(steps)...};
}

template <class T>
Step<detail::Results<T>> all(std::vector<Step<T>> steps) {
  Scope scope;
  for (const Step<T>& step : steps) {
    scope.borrow(step.frame());
  }
  co_await scope.join();
  if constexpr (!std::is_void_v<T>) {
    std::vector<T> results;
    results.reserve(steps.size());
    for (const Step<T>& step : steps) {
      results.push_back(step.take_result());
    }
    co_return results;
  }
}

/// Awaits `function(element)` for each element, with at most `limit` of those Steps alive at once,
/// and returns the results in the range's order. The first failure cancels the running ones, starts
/// no more, and is thrown. The range is walked twice. A temporary one is kept; any other has to
/// stay as it is until the Step ends.
template <class Range, class Function>
auto all(Range&& range, Function function, std::size_t limit) {
  using Made = decltype(function(std::declval<decltype(*std::begin(range))&>()));
  static_assert(detail::is_step<Made>, "Give gyre::all a function that returns a Step.");
  return detail::run_in_lanes<Awaited<Made>, Range>(std::forward<Range>(range), std::move(function),
                                                    limit);
}

/// Runs the Steps side by side. The first to succeed cancels the rest, and gives the result.
/// If all fail, the first failure is thrown.
template <class T>
Step<T> any(std::vector<Step<T>> steps) {
  Scope scope;
  for (const Step<T>& step : steps) {
    scope.borrow(step.frame());
  }
  const Frame* winner = co_await scope.join_first();
  for (const Step<T>& step : steps) {
    if (&step.frame() == winner) {
      co_return step.take_result();
    }
  }
  throw Error(Code::internal, "gyre::any needs at least one Step");
}

template <class T, class... Others>
Step<T> any(Step<T> first, Step<Others>... others) {
  static_assert((std::is_same_v<T, Others> && ...),
                "Give gyre::any Steps with one result type. To limit a Step's time, use "
                "gyre::timeout.");
  std::vector<Step<T>> steps;
  steps.reserve(1 + sizeof...(others));
  steps.push_back(std::move(first));
  (steps.push_back(std::move(others)), ...);
  return any(std::move(steps));
}

/// Runs the Step with a deadline of `limit` from now, unless the caller's is sooner. At the
/// deadline it is cancelled, and its wait throws `deadline_exceeded`.
template <class T>
Step<T> timeout(Duration limit, Step<T> step) {
  co_await detail::run_within(limit, step.frame());
  co_return step.take_result();
}

}  // namespace gyre
