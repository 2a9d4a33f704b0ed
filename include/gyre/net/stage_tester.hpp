// Runs a pipeline with no socket and no loop, on a clock that moves only when it is told to.
// What a stage throws is passed on.
#pragma once

#include <string>
#include <vector>

#include <gyre/core/error.hpp>
#include <gyre/net/pipeline.hpp>

namespace gyre::net {

template <class Stages>
class StageTester {
 public:
  using In = typename PipelineOf<Stages>::In;
  using Out = typename PipelineOf<Stages>::Out;

  explicit StageTester(Stages stages) : pipeline_(pipeline(std::move(stages))) { wake(); }

  /// The messages that these bytes complete.
  std::vector<In> receive(std::string_view bytes) {
    input_.append(bytes);
    moment_.last_input = moment_.now;
    return decode(false);
  }

  /// The messages that the end of the input completes. Throws if it comes inside one.
  std::vector<In> end_input() {
    std::vector<In> messages = decode(true);
    if (!input_.empty()) {
      throw Error(Code::invalid_argument, "the input ends inside a message");
    }
    return messages;
  }

  void send(const Out& message) {
    pipeline_.encode(message, wire_);
    moment_.last_output = moment_.now;
  }

  /// The bytes that have been sent since the last call.
  std::string take_sent() { return std::string(std::exchange(wire_, {}).view()); }

  void advance(Duration span) {
    const TimePoint end = moment_.now + span;
    while (next_wake_ <= end) {
      moment_.now = next_wake_;
      wake();
    }
    moment_.now = end;
  }

 private:
  void wake() { next_wake_ = pipeline_.wake(moment_, wire_); }

  std::vector<In> decode(bool has_ended) {
    std::vector<In> messages;
    std::string_view rest = input_.view();
    while (pipeline_.decode(rest, has_ended, wire_)) {
      messages.push_back(pipeline_.take());
    }
    input_.consume(input_.size() - rest.size());
    return messages;
  }

  PipelineOf<Stages> pipeline_;
  Buffer input_;
  Buffer wire_;
  Moment moment_{};
  TimePoint next_wake_ = never;
};

}  // namespace gyre::net
