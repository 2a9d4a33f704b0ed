// What `gyre inspect` shows: the Steps that are waiting, for what, and for how long.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gyre {
class Loop;
}

namespace gyre::node {

/// Steps that are alike in all but their times. Its texts are valid UTF-8.
struct WaitingSteps {
  std::string cmd;
  /// The method that they are part of, if any.
  std::string session;
  std::string waits_for;
  /// Innermost first.
  std::vector<std::string> stack;
  std::uint64_t count = 0;
  std::int64_t shortest_milliseconds = 0;
  std::int64_t longest_milliseconds = 0;
  /// Of the one that has waited longest.
  std::string trace_id = {};
};

struct Inspection {
  unsigned worker = 0;
  /// False if its loop is stuck, and then nothing else is known.
  bool has_answered = false;
  /// From the one that has waited longest.
  std::vector<WaitingSteps> steps = {};
  /// How many more are waiting, all for less time.
  std::uint64_t left_out = 0;
};

/// Gyre's own Steps are left out, unless they run for a Cmd or a Session.
Inspection inspect(Loop& loop);

}  // namespace gyre::node
