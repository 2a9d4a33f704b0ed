#include <gyre/core/offload.hpp>

#include "core/annex.hpp"

namespace gyre {

detail::JobCaller::JobCaller(Work work, Job* job)
    : pool_(Context::current().loop().annex().pool(work)) {
  pool_.submit(*job, *this);
}

detail::JobCaller::~JobCaller() {
  if (job_ != nullptr) {
    pool_.abandon(*job_);
  }
}

void detail::JobCaller::await_resume() {
  Wait::await_resume();
  if (error_) {
    std::rethrow_exception(error_);
  }
}

bool offload_cancelled() {
  return ThreadPool::is_running_job_cancelled();
}

}  // namespace gyre
