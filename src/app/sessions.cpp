// The caller's side of a Session call.

#include <fmt/core.h>

#include <gyre/app/sessions.hpp>
#include <gyre/core/context.hpp>
#include <gyre/reflect/json.hpp>

#include "app/call.hpp"
#include "app/call_chain.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "observe/outcall.hpp"
#include "reflect/state.hpp"

namespace gyre::detail {
namespace {

class WaitingCaller final : public Caller {
 public:
  WaitingCaller(Runtime& runtime, Outcome& outcome) : runtime_(runtime), outcome_(outcome) {}

  Wait answered;

 private:
  void on_outcome(Outcome outcome) override {
    outcome_ = std::move(outcome);
    answered.wake();
  }

  void on_retry(const Call& call) override {
    if (HeldCall* held = runtime_.submit(call, outcome_)) {
      held->report_to(*this);
    } else {
      answered.wake();
    }
  }

  Runtime& runtime_;
  Outcome& outcome_;
};

}  // namespace

void read_payload(const reflect::Type& type, void* value, std::string_view json) {
  try {
    reflect::read_json(type, value, json);
  } catch (const Error& error) {
    throw Error(Code::internal,
                "a Session call's arguments or reply do not fit: " + error.message());
  }
}

void write_payload(const reflect::Type& type, const void* value, Buffer& out) {
  reflect::write_json(type, value, out);
  if (out.size() > max_payload_size) {
    out.clear();
    throw Error(Code::internal, fmt::format("a Session call's arguments or reply exceed {} MiB",
                                            max_payload_size >> 20));
  }
}

void read_earlier_state(const StateVersion& state, int version, void* value,
                        std::string_view json) {
  if (version != state.number) {
    throw Error(Code::internal,
                fmt::format("{} was saved in version {}, which this code cannot read",
                            state.type->name, version));
  }
  reflect::read_state(*state.type, value, json);
}

void require_session_type(const Injection& injection, std::string_view type) {
  if (injection.session == nullptr) {
    injection.version.require(type, {});
  }
}

Step<std::optional<Buffer>> perform(OutgoingCall& call) {
  return perform_call(call.version->runtime(), call);
}

Step<bool> perform_for_presence(OutgoingCall call) {
  co_return (co_await perform(call)).has_value();
}

}  // namespace gyre::detail

namespace gyre {

Step<std::optional<Buffer>> perform_call(Runtime& runtime, detail::OutgoingCall& call) {
  if (call.key.size() > max_key_size) {
    throw Error(Code::invalid_argument, fmt::format("a key is longer than {} bytes", max_key_size));
  }
  if (call.once.size() > max_once_size) {
    throw Error(Code::invalid_argument,
                fmt::format("an idempotency key is longer than {} bytes", max_once_size));
  }
  const Outcall outcall({"Session", call.type, call.method, call.key});
  const Inheritance& own = Context::current().inherited();
  Outcome outcome;
  HeldCall* held = runtime.submit({.type = call.type,
                                   .method = call.method,
                                   .key = call.key,
                                   .arguments = call.arguments.view(),
                                   .chain = own.call_chain,
                                   .once = call.once,
                                   .mode = call.mode,
                                   .slot = slot_of(call.key),
                                   .cause = {own.activity.trace, own.activity.cmd}},
                                  outcome);
  if (held != nullptr) {
    call.arguments.clear();
    detail::WaitingCaller caller(runtime, outcome);
    held->report_to(caller);
    try {
      co_await caller.answered;
    } catch (const Error& cancellation) {
      if (caller.abandon()) {
        throw;
      }
      throw Error(Code::outcome_unknown,
                  fmt::format("stopped waiting for {}.{}, which may yet run: {}",
                              gyre::describe_session(call.type, call.key), call.method,
                              cancellation.message()));
    }
  }
  if (outcome.code != Code::ok) {
    throw outcome.error();
  }
  if (!outcome.was_found) {
    co_return std::nullopt;
  }
  co_return std::move(outcome.payload);
}

}  // namespace gyre
