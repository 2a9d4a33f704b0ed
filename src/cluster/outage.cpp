#include "cluster/outage.hpp"

#include <gyre/observe/log.hpp>

namespace gyre::cluster {
namespace {

// A refusal lasts until somebody mends it, and each login costs etcd a password hash.
constexpr Duration pause_after_refusal{2000};

}  // namespace

Step<> Outage::sit_out(std::exception_ptr failure) {
  const Error error = to_error(failure);
  const bool is_refusal = is_client_fault(error.code());
  if (!is_on() || (is_refusal && error.code() != code_)) {
    code_ = error.code();
    log::warning("work with etcd fails, and is being tried again",
                 {{"work", work_}, {"error", error.message()}});
  }
  Step<> pause = is_refusal ? sleep(pause_after_refusal) : backoff_.pause_with_jitter();
  co_await std::move(pause);
}

void Outage::end() {
  if (is_on()) {
    log::info("work with etcd goes on", {{"work", work_}});
  }
  code_ = Code::ok;
  backoff_.reset();
}

}  // namespace gyre::cluster
