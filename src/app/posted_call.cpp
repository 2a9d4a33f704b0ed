#include "app/posted_call.hpp"

#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/durable_session.hpp"
#include "app/runtime.hpp"
#include "app/topic_sessions.hpp"

namespace gyre {
namespace {

void log_failure(std::string_view type, std::string_view key, const Outcome& outcome) {
  if (outcome.code != Code::ok) {
    log::warning("a post failed", {{"session", describe_session(type, key)},
                                   {"code", name_of(outcome.code)},
                                   {"error", outcome.payload.view()},
                                   log::Field::lines("stack", outcome.stack)});
  }
}

}  // namespace

class PostedCalls::Waiting final : public Caller,
                                   public Link<Waiting>,
                                   public pool::Allocated,
                                   private Task {
 public:
  Waiting(Runtime& runtime, const Call& call)
      : runtime_(runtime), type_(call.type), key_(call.key) {}

 private:
  void on_outcome(Outcome outcome) override {
    log_failure(type_, key_, outcome);
    if (outcome.code == Code::outcome_unknown) {
      runtime_.loop().post(*this);
    } else {
      delete this;
    }
  }

  void on_turn() override {
    check_after_doubt(runtime_, type_, key_);
    delete this;
  }

  void on_retry(const Call& call) override {
    Outcome outcome;
    if (HeldCall* held = runtime_.submit(call, outcome)) {
      held->report_to(*this);
    } else {
      on_outcome(std::move(outcome));
    }
  }

  Runtime& runtime_;
  std::string type_;
  std::string key_;
};

PostedCalls::~PostedCalls() {
  while (Waiting* call = waiting_.pop_front()) {
    delete call;
  }
}

void PostedCalls::post(const PostedCall& posted) {
  const Activity poster = detached_activity();
  const Call call{.type = posted.type,
                  .method = posted.method,
                  .key = posted.key,
                  .arguments = posted.arguments.view(),
                  .mode = posted.mode,
                  .slot = slot_of(posted.key),
                  .cause = {poster.trace, poster.cmd}};
  Outcome outcome;
  if (HeldCall* held = runtime_.submit(call, outcome)) {
    auto* waiting = new Waiting(runtime_, call);
    waiting_.push_back(*waiting);
    held->report_to(*waiting);
  } else {
    log_failure(call.type, call.key, outcome);
  }
}

void post_call(Runtime& runtime, Session* from, detail::OutgoingCall call) {
  PostedCall posted{std::string(call.type), std::string(call.method), std::move(call.key),
                    std::move(call.arguments), call.mode};
  if (from != nullptr && from->kind().options().durable) {
    static_cast<DurableSession*>(from)->post_after_commit(runtime.posted_calls(),
                                                          std::move(posted));
  } else {
    runtime.posted_calls().post(posted);
  }
}

}  // namespace gyre
