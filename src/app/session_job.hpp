// A call that is waiting in a mailbox or running, with its own copy of the arguments.
// It runs in a context of its own: under the Session's time limit, and out of its caller's reach.
#pragma once

#include <string>

#include <gyre/core/context.hpp>

#include "app/call.hpp"
#include "app/method_run.hpp"
#include "app/receipts.hpp"
#include "app/version.hpp"

namespace gyre {

class SessionJob final : public HeldCall,
                         private Context,
                         public Link<SessionJob>,
                         public pool::Allocated {
 public:
  SessionJob(Session& session, const Call& call);
  ~SessionJob() override;

  std::string_view method_name() const { return method_name_; }
  /// Once it has begun.
  const SessionMethod& method() const { return *method_; }
  CallMode mode() const { return mode_; }
  std::string_view chain() const { return chain_; }
  std::string_view once() const { return once_; }
  std::int64_t digest() const { return Receipt::digest_of(method_name_, arguments_); }

  Cause cause() const { return cause_.view(); }
  using Context::cancel;

  /// A timer's call is exempt from the bounds, since nobody could retry it.
  bool is_from_timer = false;
  /// For a durable Session: whether the store has yet to be asked about its idempotency key.
  bool needs_lookup;
  /// While it waits for a commit.
  std::optional<Outcome> held_outcome;

  /// Runs the method on `object`, and tells the Session when it has ended, which may be at once.
  void begin(const SessionDefinition& definition, const SessionMethod& method, void* object);

  /// Answers the caller, or logs a failure that nobody waits for.
  void answer(Outcome outcome);
  /// The same, and destroys the job.
  void finish(Outcome outcome);

 private:
  bool on_abandoned() override;
  void on_finished() override;
  void conclude(Outcome outcome);

  Session& session_;
  const SessionMethod* method_ = nullptr;
  CallMode mode_;
  Engagement engagement_{*this};
  std::string method_name_;
  std::string arguments_;
  std::string chain_;
  std::string once_;
  KeptCause cause_;
  std::size_t charged_bytes_;
  Buffer reply_;
  std::optional<MethodRun> run_;
  Step<> step_;
};

/// For an outcome of which no caller will hear. It logs only a failure.
void log_unattended_failure(const Session& session, std::string_view method,
                            const Outcome& outcome);

}  // namespace gyre
