#include "app/background_work.hpp"

#include <fmt/core.h>

#include <gyre/observe/log.hpp>

namespace gyre {
namespace {

constexpr std::size_t most_running = 100'000;

Step<> log_failure(Step<> step, detail::Counted* code, Activity activity) {
  Context::current().inherited().activity = activity;
  Context::current().inherited().code = code;
  try {
    co_await std::move(step);
  } catch (...) {
    if (!Context::current().is_cancelled()) {
      const Error error = to_error(std::current_exception());
      log::error("background work failed", {{"code", name_of(error.code())},
                                            {"error", error.message()},
                                            log::Field::lines("stack", error.stack())});
    }
  }
}

}  // namespace

void BackgroundWork::adopt(Step<> step, bool is_daemon) {
  if (size() + early_.size() >= most_running) {
    throw Error(Code::overloaded, fmt::format("{} background Steps are running", most_running));
  }
  if (has_started_) {
    // A daemon would add to one trace for ever.
    (is_daemon ? daemons_ : finite_)
        .adopt(log_failure(std::move(step), code_, is_daemon ? Activity() : detached_activity()));
  } else {
    early_.emplace_back(std::move(step), is_daemon);
  }
}

void BackgroundWork::start() {
  has_started_ = true;
  for (auto& [step, is_daemon] : std::exchange(early_, {})) {
    adopt(std::move(step), is_daemon);
  }
}

}  // namespace gyre
