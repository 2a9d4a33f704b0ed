// Sends a worker's finished spans to a collector, by OTLP over HTTP, in batches.
#pragma once

#include <gyre/core/scope.hpp>
#include <gyre/http/client.hpp>

#include "node/trace_settings.hpp"
#include "observe/recorder.hpp"

namespace gyre::node {

class SpanExporter {
 public:
  SpanExporter(Loop& loop, unsigned worker_index);

  /// `settings` have been checked.
  void configure(const TraceSettings& settings);

  /// Sends what is left without delay, and gives up after half a second.
  Step<> flush();
  bool is_idle() const { return !is_sending_ && recorder_.size() == 0; }

 private:
  Step<> keep_sending();
  Step<> deliver(std::string body, std::size_t count);
  Step<> until_idle();

  Loop& loop_;
  trace::Recorder& recorder_;
  unsigned worker_index_;
  TraceSettings settings_;
  std::optional<http::Client> collector_;
  bool is_sending_ = false;
  bool is_hurrying_ = false;
  bool is_failing_ = false;
  Scope sending_;
};

}  // namespace gyre::node
