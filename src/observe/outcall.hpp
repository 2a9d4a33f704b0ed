// A Step's call to something outside itself. It is a span of the trace, and what `gyre inspect`
// says that the Step waits for.
#pragma once

#include <string>

#include <gyre/core/context.hpp>
#include <gyre/observe/span.hpp>

namespace gyre {

/// `Session Cart["7"].add`, or `Redis GET`.
std::string describe(const Subject& subject);

/// The same without the key, which may be personal.
std::string span_name(Subject subject);

class Outcall : public trace::Span {
 public:
  /// The subject's views outlive it.
  explicit Outcall(const Subject& subject, trace::Kind kind = trace::Kind::client)
      : subject_(subject),
        context_(Context::current()),
        outer_(std::exchange(context_.awaited, &subject_)) {
    if (Activity& activity = context_.inherited().activity; activity.recorder != nullptr)
        [[unlikely]] {
      begin(activity, kind, span_name(subject_));
    }
  }

  // A Step that is destroyed where it waits may have lost its context already.
  ~Outcall() {
    if (Context::running() == &context_) {
      context_.awaited = outer_;
    }
  }

 private:
  Subject subject_;
  Context& context_;
  const Subject* outer_;
};

}  // namespace gyre
