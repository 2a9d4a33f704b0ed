#include "core/thread_pool.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include <gyre/core/loop.hpp>

#include "core/presence.hpp"
#include "core/signal_block.hpp"
#include "core/signal_stack.hpp"
#include "core/simulation.hpp"

namespace gyre {
namespace {

using detail::Work;

constinit thread_local detail::Job* running_job = nullptr;

std::size_t count_usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) {
    return std::max(1U, std::thread::hardware_concurrency());
  }
  return CPU_COUNT(&cores);
}

// A batch thread does not preempt the loop when it wakes. Ten steps of niceness let the loop
// preempt it, yet leave it a tenth of a core that the loop would fill (sched(7)). On Linux both
// belong to the thread, not the process. If either is refused, jobs still run.
void give_way_to_loop() {
  const sched_param parameters{};
  sched_setscheduler(0, SCHED_BATCH, &parameters);
  std::ignore = nice(10);
}

}  // namespace

void ThreadPool::submit(Job& job, detail::JobCaller& caller) {
  ++size_;
  try {
    make_room();
  } catch (...) {
    destroy(job);
    throw;
  }
  job.caller_ = &caller;
  caller.job_ = &job;
  {
    const std::lock_guard lock(mutex_);
    queued_.push_back(job);
  }
  has_news_.notify_one();
  if (Simulation::present() != nullptr) [[unlikely]] {
    loop_.post_next_turn(simulated_thread_);
  }
}

void ThreadPool::run_queued() {
  for (std::unique_lock lock(mutex_); !queued_.empty(); lock.lock()) {
    run_first(lock);
  }
}

void ThreadPool::make_room() {
  if (threads_.empty()) {
    handle_ = loop_.handle();
    thread_limit_ = thread_limit_ != 0 ? thread_limit_ : count_usable_cores();
  }
  if (size_ > thread_limit_ + queue_limit_) {
    throw Error(
        Code::overloaded,
        fmt::format("{} jobs already wait for a thread; raise offload_queue or {}", queue_limit_,
                    work_ == Work::cpu ? "offload_threads" : "blocking_threads"));
  }
  if (threads_.size() < std::min(size_, thread_limit_) && Simulation::present() == nullptr) {
    start_thread();
  }
}

void ThreadPool::start_thread() {
  // A thread inherits its maker's mask, so there is no moment at which it could take a signal.
  sigset_t all;
  sigfillset(&all);
  // A fault that is blocked would end the process with no report.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) {
    sigdelset(&all, fault);
  }
  const SignalBlock block(all);
  try {
    threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    if (threads_.empty()) {
      throw Error(Code::overloaded, fmt::format("cannot start a thread: {}", error.what()));
    }
  }
}

void ThreadPool::serve() {
  pthread_setname_np(pthread_self(), work_ == Work::cpu ? "gyre-offload" : "gyre-blocking");
  if (work_ == Work::cpu) {
    give_way_to_loop();
  }
  const SignalStack signal_stack;
  while (true) {
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [this] { return is_stopping_ || !queued_.empty(); });
    if (is_stopping_) {
      return;
    }
    run_first(lock);
  }
}

// It lets go of the lock.
void ThreadPool::run_first(std::unique_lock<std::mutex>& lock) {
  Job& job = queued_.front();
  running_.push_back(job);
  job.has_started_ = true;
  lock.unlock();

  running_job = &job;
  try {
    const Presence presence(job.activity_);
    job.run();
  } catch (...) {
    job.error_ = std::current_exception();
  }
  running_job = nullptr;

  lock.lock();
  const bool begins_batch = finished_.empty();
  finished_.push_back(job);
  // Waking the loop may cost this thread its core, so it must not hold the lock then.
  lock.unlock();
  if (begins_batch) {
    handle_.post_completion([this] { settle_finished(); });
  }
}

bool ThreadPool::is_running_job_cancelled() {
  return running_job != nullptr && std::atomic_ref(running_job->is_cancelled_).load();
}

void ThreadPool::abandon(Job& job) {
  job.caller_ = nullptr;
  std::atomic_ref(job.is_cancelled_).store(true);
  std::unique_lock lock(mutex_);
  if (!job.has_started_) {
    job.unlink();
    lock.unlock();
    destroy(job);
  }
}

void ThreadPool::cancel_all() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  for (List<Job>* jobs : {&queued_, &running_}) {
    for (Job& job : *jobs) {
      std::atomic_ref(job.is_cancelled_).store(true);
    }
  }
  has_news_.notify_all();
}

// Ending the threads also destroys any thread_local that a job made, which would pin its module.
void ThreadPool::join() {
  for (std::thread& thread : threads_) {
    thread.join();
  }
  threads_.clear();
  is_stopping_ = false;
  finished_.splice(queued_);
  settle_finished();
}

void ThreadPool::settle_finished() {
  List<Job> batch;
  {
    const std::lock_guard lock(mutex_);
    batch.splice(finished_);
  }
  while (Job* job = batch.pop_front()) {
    if (job->caller_ != nullptr) {
      settle(*job);
    }
    destroy(*job);
  }
}

void ThreadPool::settle(Job& job) {
  detail::JobCaller& caller = *job.caller_;
  caller.job_ = nullptr;
  caller.wake();
  if (job.is_cancelled_) {
    caller.error_ = std::make_exception_ptr(Error(Code::cancelled, "the job was cancelled"));
  } else if (job.error_) {
    caller.error_ = job.error_;
  } else {
    try {
      job.hand_over();
    } catch (...) {
      caller.error_ = std::current_exception();
    }
  }
}

// Every job ends here, with its callable, its arguments, and what is left of its result and error.
void ThreadPool::destroy(Job& job) {
  delete &job;
  --size_;
}

}  // namespace gyre
