// A Session call on its way to the owner, and the seam that carries it to another worker.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/app/sessions.hpp>
#include <gyre/core/context.hpp>

#include "app/slot.hpp"

namespace gyre {

inline constexpr std::size_t max_key_size = std::size_t{8} * 1024;
inline constexpr std::size_t max_once_size = 256;
inline constexpr std::size_t max_payload_size = std::size_t{64} * 1024 * 1024;

/// What a call is made for. Its trace is not set if that is nothing in particular.
struct Cause {
  TraceContext trace;
  /// As an Activity has it.
  std::string_view cmd;
};

/// A copy that owns its `tracestate`.
class KeptCause {
 public:
  explicit KeptCause(const Cause& cause)
      : trace_(cause.trace), state_(cause.trace.state), cmd_(cause.cmd) {}

  Cause view() const {
    Cause cause{trace_, cmd_};
    cause.trace.state = state_;
    return cause;
  }

 private:
  TraceContext trace_;
  std::string state_;
  std::string_view cmd_;
};

/// Views, valid during the function that is given them.
struct Call {
  /// The numbers travel between workers.
  enum class Purpose : std::uint8_t {
    session = 0,
    /// `type` is the Service, `method` its milliseconds left, and `key` only chooses a worker.
    service = 1,
    /// `arguments` is a packed Session from another node, and `method` the number of its move.
    adoption = 2,
  };

  std::string_view type;
  std::string_view method;
  std::string_view key;
  std::string_view arguments;
  /// See CallChain.
  std::string_view chain;
  /// The idempotency key, if it has one.
  std::string_view once;
  CallMode mode = CallMode::create;
  Slot slot = 0;
  Cause cause = {};
  Purpose purpose = Purpose::session;
};

/// The code of a call that has not run, since its node does not own its shard. No user sees it.
inline constexpr Code declined{255};

struct Outcome {
  Code code = Code::ok;
  /// False if the Session did not exist, and the call's mode was not to create it.
  bool was_found = true;
  /// The reply, or the error's message.
  Buffer payload;
  /// The input at fault, for an error.
  std::string field;
  /// As an Error has it.
  std::string stack;

  static Outcome absent() { return {.was_found = false}; }
  static Outcome failure(Code code, std::string_view message) {
    return {.code = code, .payload = Buffer(message)};
  }
  static Outcome failure(const Error& error) {
    return {.code = error.code(),
            .payload = Buffer(error.message()),
            .field = error.field(),
            .stack = error.stack()};
  }
  Error error() const {
    Error made(code, std::string(payload.view()), field);
    made.extend_stack(stack);
    return made;
  }
};

class HeldCall;

/// Waits for the outcome of a call that could not be answered at once. Either side may go first.
class Caller {
 public:
  Caller() = default;
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  virtual ~Caller() { abandon(); }

  bool is_waiting() const { return call_ != nullptr; }

  /// Stops waiting. True if the call is certain never to run.
  bool abandon();

 private:
  friend class HeldCall;

  /// May destroy the caller, but must not make a call.
  virtual void on_outcome(Outcome outcome) = 0;

  /// The call has not run, because its Session was moving. Submit it again. May destroy the caller.
  virtual void on_retry(const Call& /*call*/) {}

  HeldCall* call_ = nullptr;
};

/// A call that is waiting, running, or in another worker.
class HeldCall {
 public:
  HeldCall() = default;
  HeldCall(const HeldCall&) = delete;
  HeldCall& operator=(const HeldCall&) = delete;
  virtual ~HeldCall() { release_caller(); }

  void report_to(Caller& caller) {
    caller_ = &caller;
    caller.call_ = this;
  }

 protected:
  bool has_caller() const { return caller_ != nullptr; }

  void report(Outcome outcome) {
    if (Caller* caller = release_caller()) {
      caller->on_outcome(std::move(outcome));
    }
  }

  void retry(const Call& call) {
    if (Caller* caller = release_caller()) {
      caller->on_retry(call);
    }
  }

  void pass_caller_to(HeldCall& other) {
    if (Caller* caller = release_caller()) {
      other.report_to(*caller);
    }
  }

 private:
  friend class Caller;

  /// The caller has gone. True if the call will not run. May destroy this object.
  virtual bool on_abandoned() = 0;

  Caller* release_caller() {
    if (caller_ != nullptr) {
      caller_->call_ = nullptr;
    }
    return std::exchange(caller_, nullptr);
  }

  Caller* caller_ = nullptr;
};

inline bool Caller::abandon() {
  HeldCall* call = call_;
  if (call == nullptr) {
    return false;
  }
  call->release_caller();
  return call->on_abandoned();
}

/// For a Step that waits for an outcome, of something that is never retried.
class AwaitedCall final : public Caller {
 public:
  /// Null means that `outcome` is set already.
  void follow(HeldCall* call) {
    if (call != nullptr) {
      call->report_to(*this);
    } else {
      arrived.wake();
    }
  }

  Outcome outcome;
  Wait arrived;

 private:
  void on_outcome(Outcome given) override {
    outcome = std::move(given);
    arrived.wake();
  }
};

/// Names a worker among the living. A replacement has the id of the worker that died; during an
/// upgrade, two workers with one index have two ids.
using WorkerId = std::uint64_t;

/// News for a worker itself, not for one of its Sessions.
struct Notice {
  /// The numbers travel between workers.
  enum class Kind : std::uint8_t {
    forget_key = 0,
    forget_all = 1,  ///< With no name, it is for every Cache.
    bulletin = 2,    ///< Of a Topic.
    for_user = 3,    ///< For the sockets of the user that it names.
    mark = 4,        ///< Does nothing, so its answer shows that those before it have been taken.
  };

  Kind kind = Kind::forget_key;
  std::string_view name;
  std::string_view payload;

  static constexpr std::uint16_t everyone = 0xffff;
  /// Between nodes: the id there of the worker that it is for.
  std::uint16_t addressee = everyone;
};

class Transport {
 public:
  virtual ~Transport() = default;

  /// A member is a worker that owns slots.
  virtual bool is_member() const = 0;
  virtual const std::vector<WorkerId>& other_members() const = 0;

  virtual WorkerId self() const = 0;
  virtual WorkerId owner_of(Slot slot) const = 0;

  /// From now on, the Runtime is told when a member is lost.
  virtual void watch_members() = 0;
  /// Nothing answers it. A worker's notices to another arrive in order, or their link is lost.
  virtual void post(WorkerId worker, const Notice& notice) = 0;
  /// Returns what waits for the worker to have taken it, or null and a failure.
  virtual HeldCall* notify(WorkerId worker, const Notice& notice, Outcome& failure) = 0;

  virtual bool is_local(Slot slot) const = 0;

  /// Takes the call to its slot's owner, in order. Returns the waiting call, or null and its
  /// outcome.
  virtual HeldCall* submit(const Call& call, Outcome& outcome) = 0;
};

}  // namespace gyre
