// The Services that this worker is running for other nodes.
#pragma once

#include "app/call.hpp"

namespace gyre {

struct Cmd;

/// Runs the Cmd on the JSON of its request, and gives that of its reply.
Step<Buffer> run_service(const Cmd& cmd, Buffer request);

class ServedCalls {
 public:
  ServedCalls() = default;
  ServedCalls(const ServedCalls&) = delete;
  ServedCalls& operator=(const ServedCalls&) = delete;
  ~ServedCalls();

  bool empty() const { return running_.empty(); }
  HeldCall& begin(const Cmd& cmd, const Call& call);

 private:
  class Served;

  List<Served> running_;
};

}  // namespace gyre
