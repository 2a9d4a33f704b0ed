#include "app/method_run.hpp"

#include <fmt/core.h>

#include "app/runtime.hpp"
#include "app/session.hpp"
#include "core/presence.hpp"
#include "observe/outcall.hpp"
#include "observe/recorder.hpp"

namespace gyre {

MethodRun::MethodRun(const Session& session, const SessionMethod& method, const Cause& cause,
                     Activity& activity)
    : session_(session),
      method_(method),
      subject_{"Session", session.kind().name(), method.name, session.key()},
      activity_(activity) {
  SessionKind& kind = session.kind();
  kind.calls.add();
  activity.cmd = cause.cmd;
  activity.session = &subject_;
  if (cause.trace.is_set()) [[likely]] {
    kind.host().recorder().follow(activity, cause.trace);
  } else {
    kind.host().recorder().begin(activity);
  }
  if (activity.recorder != nullptr) [[unlikely]] {
    span_.begin(activity, cause.trace.is_set() ? trace::Kind::server : trace::Kind::internal,
                span_name(subject_));
  }
}

Outcome MethodRun::run(void* object, std::string_view arguments) {
  Outcome outcome;
  try {
    const Presence presence(activity_);
    method_.run(object, arguments, outcome.payload);
  } catch (...) {
    outcome = failure(std::current_exception());
  }
  return outcome;
}

Outcome MethodRun::failure(const std::exception_ptr& exception) {
  Error error = to_error(exception);
  if (!is_client_fault(error.code())) {
    span_.fail(name_of(error.code()));
    error.extend_stack(
        fmt::format("{}, on worker {}", describe(subject_), session_.kind().host().worker_index()));
  }
  return Outcome::failure(error);
}

}  // namespace gyre
