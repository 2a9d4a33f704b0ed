#include "app/session_job.hpp"

#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/session.hpp"
#include "app/session_host.hpp"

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
      charged_bytes_(sizeof(SessionJob) + arguments_.size() + chain_.size()) {
  session.kind().host().on_job_added(session.slot(), charged_bytes_);
}

SessionJob::~SessionJob() {
  session_.kind().host().on_job_removed(session_.slot(), charged_bytes_);
}

void SessionJob::begin(const SessionDefinition& definition, const SessionMethod& method,
                       void* object) {
  method_ = &method;
  if (method_->run != nullptr) {
    session_.on_job_finished(*this, run_method(*method_, object, arguments_));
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
  session_.on_job_finished(
      *this, error ? Outcome::failure(to_error(error)) : Outcome{.payload = std::move(reply_)});
}

void SessionJob::answer(Outcome outcome) {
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

Outcome run_method(const SessionMethod& method, void* object, std::string_view arguments) {
  Outcome outcome;
  try {
    method.run(object, arguments, outcome.payload);
  } catch (...) {
    outcome = Outcome::failure(to_error(std::current_exception()));
  }
  return outcome;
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
              {"error", outcome.payload.view()}});
}

}  // namespace gyre
