// A Step that runs beside the test, which can watch it, cancel it, or destroy it where it waits.
#pragma once

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

#include "support/loop_test.hpp"

namespace gyre::testing {

template <class T>
class Started final : public Context {
 public:
  /// Runs the Step as far as its first wait.
  Started(Loop& loop, Step<T> step) : Context(loop), step_(std::move(step)) {
    start_now(step_.frame());
  }

  bool has_finished() const { return has_finished_; }
  void cancel() { Context::cancel(Code::cancelled); }

  /// Turns the loop until the Step has ended.
  T result() {
    wait_until([this] { return has_finished_; }, [this] { loop().turn(Clock::now() + 1ms); });
    return step_.take_result();
  }
  Code failure() {
    return error_from([this] { static_cast<void>(result()); }).code();
  }

 private:
  void on_finished() override { has_finished_ = true; }

  Step<T> step_;
  bool has_finished_ = false;
};

template <class T>
std::unique_ptr<Started<T>> launch(Loop& loop, Step<T> step) {
  return std::make_unique<Started<T>>(loop, std::move(step));
}

using Crowd = std::vector<std::unique_ptr<Started<void>>>;

/// At random: cancels one of the Steps, destroys one, turns the loop, or does nothing.
inline void disturb(Loop& loop, Crowd& crowd, std::mt19937& random) {
  std::erase_if(crowd, [](const auto& step) { return step->has_finished(); });
  const auto choice = random() % 6;
  if (choice < 2) {
    loop.turn(loop.now());
  } else if (choice < 4 && !crowd.empty()) {
    const auto victim = crowd.begin() + static_cast<long>(random() % crowd.size());
    if (choice == 2) {
      (*victim)->cancel();
    } else {
      crowd.erase(victim);
    }
  }
}

inline bool have_finished(const Crowd& crowd) {
  return std::ranges::all_of(crowd, [](const auto& step) { return step->has_finished(); });
}

}  // namespace gyre::testing
