// `gyre::Chain<Query, Output> ranking;` runs the stages that the table [chain.ranking] arranges.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <gyre/app/app.hpp>
#include <gyre/app/stage.hpp>

namespace gyre {

class ChainPlan;

enum class StageOutcome { done, late, failed };

constexpr std::string_view name_of(StageOutcome outcome) {
  constexpr std::string_view names[] = {"done", "late", "failed"};
  return names[static_cast<int>(outcome)];
}

struct StageReport {
  std::string name;
  /// One that there was no time left to start is `late` too.
  StageOutcome outcome;
  std::uint32_t microseconds;
};

/// How a run of a Chain went. It is data, fit for a reply.
struct ChainReport {
  std::string variant;
  /// Whether any stage was late or failed.
  bool degraded = false;
  /// Whether the result is the fallback's.
  bool fell_back = false;
  std::vector<StageReport> stages;
};

template <class Output>
struct ChainResult {
  Output value;
  ChainReport report;
};

namespace detail {
ChainPlan* find_chain(const Injection& injection, StageValue query, StageValue output);
Step<Erased> run_chain(ChainPlan& plan, const void* query, std::string_view key,
                       ChainReport& report);
}  // namespace detail

template <class Query, class Output>
class Chain {
 public:
  using IsHandle = void;

  /// `key`, such as a user's id, chooses the variant. Throws a stage's error if that is the
  /// client's fault, and otherwise only if there is no result, even from the fallback.
  Step<ChainResult<Output>> run(Query query, std::string key = {}) const {
    return run_plan(detail::injected(plan_, "Chain"), std::move(query), std::move(key));
  }

  static Chain inject(const Injection& injection) {
    Chain chain;
    chain.plan_ =
        detail::find_chain(injection, detail::stage_value<Query>(), detail::stage_value<Output>());
    return chain;
  }

 private:
  static Step<ChainResult<Output>> run_plan(ChainPlan& plan, Query query, std::string key) {
    ChainReport report;
    const Erased output = co_await detail::run_chain(plan, &query, key, report);
    co_return ChainResult<Output>{std::move(*static_cast<Output*>(output.get())),
                                  std::move(report)};
  }

  ChainPlan* plan_ = nullptr;
};

template <class Stage>
void App::stage(std::string_view name, Stage stage) {
  auto* kept = new Stage(std::move(stage));
  Erased owned(kept);
  if constexpr (std::is_aggregate_v<Stage> && !std::is_empty_v<Stage>) {
    detail::read_stage_settings(version_, name, reflect::type_of<Stage>(), kept);
  }
  detail::inject_handles(*kept, {.version = version_});
  detail::add_stage(version_, name,
                    detail::describe_stage<Stage>(decltype(detail::signature_of(*kept)){}),
                    std::move(owned));
}

}  // namespace gyre
