// What is seen of a Session method's run from outside: its Activity, its span and its failure.
#pragma once

#include <gyre/observe/span.hpp>

#include "app/call.hpp"
#include "app/version.hpp"

namespace gyre {

class MethodRun {
 public:
  /// Sets the activity, which like the other arguments outlives it.
  MethodRun(const Session& session, const SessionMethod& method, const Cause& cause,
            Activity& activity);

  /// For a method that does not wait. An exception is the outcome.
  Outcome run(void* object, std::string_view arguments);

  Outcome failure(const std::exception_ptr& exception);

 private:
  const Session& session_;
  const SessionMethod& method_;
  Subject subject_;
  Activity& activity_;
  trace::Span span_;
};

}  // namespace gyre
