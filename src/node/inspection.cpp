#include "node/inspection.hpp"

#include <map>
#include <unordered_set>

#include <gyre/core/loop.hpp>

#include "core/trail.hpp"
#include "observe/outcall.hpp"
#include "observe/trace_headers.hpp"
#include "reflect/wording.hpp"

namespace gyre::node {
namespace {

// Describing one takes some microseconds, for which the worker serves nobody.
constexpr std::size_t most_described = 5000;
constexpr std::size_t deepest_stack = 64;
constexpr std::size_t longest_text = 512;

// A child's stack goes on in the Step that waits for it. Of the framework's functions below the
// user's innermost line, the outermost is the one that the user has called.
WaitingSteps look_at(Context& innermost) {
  WaitingSteps steps;
  const Subject* awaited = nullptr;
  std::source_location called;
  for (Context* context = &innermost; context != nullptr && context->is_waiting();
       context = context->parent()) {
    const bool is_below_user = steps.stack.empty();
    for (const Frame* frame = context->innermost_frame();
         frame != nullptr && steps.stack.size() < deepest_stack; frame = frame->parent) {
      if (!is_framework_file(frame->waits_at.file_name())) {
        steps.stack.push_back(reflect::valid_text(describe(frame->waits_at), longest_text));
      } else if (steps.stack.empty()) {
        called = frame->waits_at;
      }
    }
    awaited = awaited == nullptr && is_below_user ? context->awaited : awaited;
  }
  // A stage is something that the user's code runs inside of, not what it waits for.
  if (awaited != nullptr && awaited->kind != "stage" && awaited->kind != "Chain") {
    steps.waits_for = describe(*awaited);
  } else {
    steps.waits_for = called.line() != 0 ? short_name(called.function_name()) : "a wake";
  }
  const Activity& activity = innermost.inherited().activity;
  steps.cmd = reflect::valid_text(activity.cmd, longest_text);
  steps.session = activity.session != nullptr ? describe(*activity.session) : "";
  steps.trace_id = trace::id_of(activity.trace);
  return steps;
}

}  // namespace

Inspection inspect(Loop& loop) {
  std::unordered_set<const Context*> parents;
  for (const Sleeper& sleeper : loop.sleepers()) {
    parents.insert(sleeper.context.parent());
  }
  Inspection found{.has_answered = true};
  std::map<std::tuple<std::string, std::string, std::string, std::vector<std::string>>, std::size_t>
      places;
  std::size_t described = 0;
  for (const Sleeper& sleeper : loop.sleepers()) {
    // One that waits for its children is part of their stacks.
    if (parents.contains(&sleeper.context) && sleeper.context.is_joining()) {
      continue;
    }
    if (described == most_described) {
      ++found.left_out;
      continue;
    }
    WaitingSteps steps = look_at(sleeper.context);
    if (steps.stack.empty() && steps.cmd.empty() && steps.session.empty()) {
      continue;
    }
    ++described;
    const auto waited = std::chrono::floor<Duration>(loop.now() - sleeper.since).count();
    const auto [place, is_new] = places.try_emplace(
        {steps.cmd, steps.session, steps.waits_for, steps.stack}, found.steps.size());
    if (is_new) {
      steps.longest_milliseconds = waited;
      found.steps.push_back(std::move(steps));
    }
    ++found.steps[place->second].count;
    found.steps[place->second].shortest_milliseconds = waited;
  }
  return found;
}

}  // namespace gyre::node
