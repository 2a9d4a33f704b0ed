#include "app/session_job.hpp"

#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/session.hpp"
#include "app/session_host.hpp"
#include "core/presence.hpp"

namespace gyre {

SessionJob::SessionJob(Session& session, const Call& call)
    : Context(session.kind().host().loop()),
      needs_lookup(!call.once.empty()),
      session_(session),
      mode_(call.mode),
      method_name_(call.method),
      arguments_(call.arguments),
      chain_(call.chain),
      once_(call.once),
      cause_(call.cause),
      charged_bytes_(sizeof(SessionJob) + arguments_.size() + chain_.size()) {
  ++session.kind().job_count;
  session.kind().host().on_job_added(session.kind().role(), session.slot(), charged_bytes_);
}

SessionJob::~SessionJob() {
  --session_.kind().job_count;
  session_.kind().host().on_job_removed(session_.kind().role(), session_.slot(), charged_bytes_);
}

void SessionJob::begin(const SessionDefinition& definition, const SessionMethod& method,
                       void* object) {
  method_ = &method;
  run_.emplace(session_, method, cause_.view(), inherited().activity);
  if (method_->run != nullptr) {
    conclude(run_->run(object, arguments_));
    return;
  }
  const SessionKind& kind = session_.kind();
  if (!method_->interleaves) {
    chain_ = CallChain(chain_).extended(kind.name(), session_.key());
  }
  inherited().call_chain = chain_;
  definition.version.engage(engagement_);
  set_deadline(later(loop().now(), kind.options().time_limit));
  step_ = method_->start(object, arguments_, reply_);
  start_now(step_.frame());
}

void SessionJob::on_finished() {
  const std::exception_ptr error = step_.frame().error;
  step_ = {};
  conclude(error ? run_->failure(error) : Outcome{.payload = std::move(reply_)});
}

void SessionJob::conclude(Outcome outcome) {
  run_.reset();
  inherited().activity.session = nullptr;
  session_.on_job_finished(*this, std::move(outcome));
}

void SessionJob::answer(Outcome outcome) {
  const Presence presence(inherited().activity);
  if (has_caller()) {
    report(std::move(outcome));
  } else {
    log_unattended_failure(session_, method_name_, outcome);
  }
}

void SessionJob::finish(Outcome outcome) {
  answer(std::move(outcome));
  delete this;
}

bool SessionJob::on_abandoned() {
  if (method_ != nullptr || held_outcome) {
    return false;
  }
  session_.on_job_withdrawn();
  delete this;
  return true;
}

void log_unattended_failure(const Session& session, std::string_view method,
                            const Outcome& outcome) {
  if (outcome.code == Code::ok) {
    return;
  }
  log::error("Session method failed",
             {{"session", describe_session(session.kind().name(), session.key())},
              {"method", method},
              {"code", name_of(outcome.code)},
              {"error", outcome.payload.view()},
              log::Field::lines("stack", outcome.stack)});
}

}  // namespace gyre
