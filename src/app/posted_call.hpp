// Calls that nobody waits for. Their failures are logged.
#pragma once

#include "app/call.hpp"

namespace gyre {

class Runtime;

/// A call that owns its parts.
struct PostedCall {
  std::string type;
  std::string method;
  std::string key;
  Buffer arguments;
  CallMode mode;
};

class PostedCalls {
 public:
  explicit PostedCalls(Runtime& runtime) : runtime_(runtime) {}
  ~PostedCalls();

  bool empty() const { return waiting_.empty(); }
  void post(const PostedCall& posted);

 private:
  class Waiting;

  Runtime& runtime_;
  List<Waiting> waiting_;
};

/// From a method of a durable Session, it leaves once that method's changes are committed.
void post_call(Runtime& runtime, Session* from, detail::OutgoingCall call);

}  // namespace gyre
