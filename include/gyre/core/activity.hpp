// On whose behalf code is running: what log lines, spans and reports of stalls and crashes name.
#pragma once

#include <cstdint>
#include <string_view>

namespace gyre {

namespace trace {
class Recorder;
}

/// A place in a distributed trace, as W3C Trace Context has it.
struct TraceContext {
  bool is_set() const { return (id_high | id_low) != 0; }

  std::uint64_t id_high = 0;
  std::uint64_t id_low = 0;
  std::uint64_t span_id = 0;
  bool is_sampled = false;
  /// Whether other services are told of it.
  bool is_shared = false;
  /// The `tracestate` that the request came with.
  std::string_view state;
};

/// What is called or waited for, such as the kind "Session", the name "Cart", the key "7" and the
/// part "add".
struct Subject {
  std::string_view kind;
  std::string_view name;
  std::string_view part = {};
  std::string_view key = {};
};

/// Its views last as long as the work that it belongs to.
struct Activity {
  /// For another thread, which cannot reach the recorder.
  Activity unrecorded() const { return {trace, nullptr, cmd, session}; }

  TraceContext trace;
  /// Where its spans go. Null unless they are recorded.
  trace::Recorder* recorder = nullptr;
  /// The route of the Cmd that began it, which lasts as long as the worker.
  std::string_view cmd;
  /// The Session whose method this is.
  const Subject* session = nullptr;
};

/// The running code's, less what could end before work that it leaves behind.
Activity detached_activity();

}  // namespace gyre
