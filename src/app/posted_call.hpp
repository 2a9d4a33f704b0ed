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

/// A call to one of Gyre's own Sessions, which needs no version.
template <auto Method, class... Arguments>
detail::OutgoingCall builtin_call(std::string_view type, std::string_view key, CallMode mode,
                                  Arguments&&... arguments) {
  return {nullptr,
          type,
          reflect::member_name<Method>(),
          std::string(key),
          detail::MethodTraits<Method>::encode_arguments(std::forward<Arguments>(arguments)...),
          mode};
}

/// From a method of a durable Session, it leaves once that method's changes are committed.
void post_call(Runtime& runtime, Session* from, detail::OutgoingCall call);

}  // namespace gyre
