// One run of a Chain: its stages against the clock, and the fallback if they give no result.

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/loop.hpp>
#include <gyre/core/scope.hpp>
#include <gyre/observe/log.hpp>

#include "app/chain_plan.hpp"
#include "observe/outcall.hpp"

namespace gyre {
namespace {

constexpr Duration warning_period = std::chrono::seconds(1);

class Run {
 public:
  Run(const void* query, ChainReport& report)
      : loop_(Context::current().loop()), query_(query), report_(report) {}

  /// Gives nothing if the route cannot be finished.
  Step<Erased> follow(const ChainPlan::Route& route, TimePoint end) {
    value_ = {};
    for (const ChainPlan::Rank& rank : route) {
      std::optional<Scope> waiting;
      begin(rank, end, waiting);
      if (waiting && waiting->size() > 0) {
        co_await waiting->join();
      }
      if (Context::current().is_cancelled()) {
        throw Context::current().cancellation_error();
      }
      if (refusal_) {
        throw Error(*refusal_);
      }
      if (!conclude(rank)) {
        co_return Erased();
      }
    }
    co_return std::move(value_);
  }

  /// The first thing that went wrong.
  const std::optional<Error>& trouble() const { return trouble_; }

 private:
  // Stages that do not wait run first, since the others would be judged on their time.
  void begin(const ChainPlan::Rank& rank, TimePoint end, std::optional<Scope>& waiting) {
    first_report_ = report_.stages.size();
    outputs_.clear();
    outputs_.resize(rank.places.size());
    for (const ChainPlan::Place& place : rank.places) {
      report_.stages.push_back({place.stage->name, StageOutcome::late, 0});
    }
    for (const bool waits : {false, true}) {
      for (std::size_t index = 0; index < rank.places.size(); ++index) {
        const auto& [stage, budget] = rank.places[index];
        if (waits != (stage->type.start != nullptr)) {
          continue;
        }
        // However late it is, what the fallback can do without waiting is better than an error.
        if (loop_.now() >= end && (waits || !report_.fell_back)) {
          note(index, Error(Code::deadline_exceeded, "no time was left"));
        } else if (!waits) {
          run(*stage, index);
        } else {
          Scope& scope = waiting ? *waiting : waiting.emplace();
          Step<> step = await(*stage, index, loop_.now());
          // Most have nothing to wait for, and then the run ends while its data is in the cache.
          step.frame().starts_at_once = true;
          step.frame().starts_when_cancelled = true;
          scope.adopt(std::move(step), std::min(end, later(loop_.now(), budget)));
        }
      }
    }
  }

  void run(const Stage& stage, std::size_t index) {
    const TimePoint start = loop_.now();
    try {
      const Outcall outcall({"stage", stage.name}, trace::Kind::internal);
      outputs_[index] = stage.type.run(stage.object.get(), query_, value_.get());
      report_of(index).outcome = StageOutcome::done;
    } catch (...) {
      note(index, to_error(std::current_exception()));
    }
    time(index, start);
  }

  Step<> await(const Stage& stage, std::size_t index, TimePoint start) {
    try {
      const Outcall outcall({"stage", stage.name}, trace::Kind::internal);
      outputs_[index] = co_await stage.type.start(stage.object.get(), query_, value_.get());
      report_of(index).outcome = StageOutcome::done;
    } catch (...) {
      const Context& context = Context::current();
      note(index, context.is_cancelled() ? context.cancellation_error()
                                         : to_error(std::current_exception()));
    }
    time(index, start);
  }

  void time(std::size_t index, TimePoint start) {
    report_of(index).microseconds =
        static_cast<std::uint32_t>((loop_.read_clock() - start) / std::chrono::microseconds(1));
  }

  void note(std::size_t index, const Error& error) {
    StageReport& report = report_of(index);
    const bool is_late = error.code() == Code::deadline_exceeded;
    report.outcome = is_late ? StageOutcome::late : StageOutcome::failed;
    report_.degraded = true;
    if (is_client_fault(error.code())) {
      refusal_ = refusal_.value_or(error);
    } else if (!trouble_) {
      trouble_.emplace(error.code(), fmt::format("the stage {}: {}", report.name, error.message()));
      trouble_->extend_stack(error.stack());
    }
  }

  // Whether there is something for the next rank to take.
  bool conclude(const ChainPlan::Rank& rank) {
    bool has_any = false;
    for (std::size_t index = 0; index < rank.places.size(); ++index) {
      const bool is_done = report_of(index).outcome == StageOutcome::done;
      if (!is_done && rank.places[index].stage->type.is_required) {
        return false;
      }
      has_any |= is_done;
    }
    const detail::StageType& type = rank.places.front().stage->type;
    if (has_any && type.gather != nullptr) {
      value_ = rank.gathers ? type.gather(outputs_) : std::move(outputs_.front());
    }
    return has_any || (!rank.gathers && (type.gather == nullptr || type.output == type.input));
  }

  StageReport& report_of(std::size_t index) { return report_.stages[first_report_ + index]; }

  Loop& loop_;
  const void* query_;
  ChainReport& report_;
  Erased value_;
  std::vector<Erased> outputs_;
  std::size_t first_report_ = 0;
  std::optional<Error> refusal_;
  std::optional<Error> trouble_;
};

void log_run(ChainPlan& plan, const ChainReport& report, const Run& run, TimePoint start,
             TimePoint now) {
  if (plan.logs) {
    log::info("Chain ran", {{"chain", plan.name},
                            {"variant", report.variant},
                            {"degraded", report.degraded},
                            {"microseconds", (now - start) / std::chrono::microseconds(1)}});
  }
  if (report.degraded) {
    ++plan.unlogged;
    if (now >= plan.next_warning) {
      plan.next_warning = now + warning_period;
      log::warning("Chain degraded", {{"chain", plan.name},
                                      {"variant", report.variant},
                                      {"cause", run.trouble()->message()},
                                      {"fell_back", report.fell_back},
                                      {"runs", std::exchange(plan.unlogged, 0)}});
    }
  }
}

}  // namespace

// A caller's sooner deadline shortens the stages' time, and leaves the fallback its own.
Step<Erased> detail::run_chain(ChainPlan& plan, const void* query, std::string_view key,
                               ChainReport& report) {
  Loop& loop = Context::current().loop();
  const TimePoint start = loop.read_clock();
  const TimePoint end = std::min(later(start, plan.budget), Context::current().deadline());
  const ChainPlan::Variant& variant = plan.variant_for(key);
  report.variant = variant.name;
  report.stages.reserve(2 * variant.route.size());
  Outcall outcall({"Chain", plan.name}, trace::Kind::internal);
  outcall.set("gyre.variant", variant.name);
  Run run(query, report);
  Erased output = co_await run.follow(variant.route, end == never ? never : end - plan.reserve);
  if (!output && !plan.fallback.empty()) {
    report.fell_back = true;
    // A stage that could not be interrupted may have overrun.
    output = co_await run.follow(plan.fallback, std::max(end, loop.now() + plan.reserve));
  }
  log_run(plan, report, run, start, loop.now());
  variant.meters.note(loop, plan.name, report, loop.now() - start, static_cast<bool>(output));
  if (!output) {
    Error failure(run.trouble()->code(), fmt::format("the Chain {} has no result: {}", plan.name,
                                                     run.trouble()->message()));
    failure.extend_stack(run.trouble()->stack());
    throw Error(std::move(failure));
  }
  co_return output;
}

}  // namespace gyre
