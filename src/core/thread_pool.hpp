// Threads that run one loop's jobs of one kind, first come first served. A thread only ever calls
// a job's `run`: the job is made, settled and destroyed on the loop's thread.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include <gyre/core/loop_handle.hpp>
#include <gyre/core/offload.hpp>

namespace gyre {

class ThreadPool {
 public:
  using Job = detail::Job;

  /// A `thread_limit` of 0 gives one thread for each core that may be used.
  ThreadPool(Loop& loop, detail::Work work, std::size_t thread_limit, std::size_t queue_limit)
      : loop_(loop), work_(work), thread_limit_(thread_limit), queue_limit_(queue_limit) {}

  /// The jobs that exist.
  std::size_t size() const { return size_; }

  /// Owns the job even if it throws.
  void submit(Job& job, detail::JobCaller& caller);
  /// The job's caller has stopped waiting.
  void abandon(Job& job);

  // Together these leave no job and no thread, as the pool must be when it is destroyed.
  void cancel_all();
  void join();

  static bool is_running_job_cancelled();

 private:
  void make_room();
  void start_thread();
  void serve();
  void run_first(std::unique_lock<std::mutex>& lock);
  void run_queued();
  void settle_finished();
  void settle(Job& job);
  void destroy(Job& job);

  Loop& loop_;
  const detail::Work work_;
  std::size_t thread_limit_;
  const std::size_t queue_limit_;
  std::size_t size_ = 0;
  LoopHandle handle_;
  std::vector<std::thread> threads_;
  MemberTask<ThreadPool, &ThreadPool::run_queued> simulated_thread_{*this};

  // Guards what follows, and each job's `has_started_`.
  std::mutex mutex_;
  std::condition_variable has_news_;
  List<Job> queued_;
  List<Job> running_;
  List<Job> finished_;
  bool is_stopping_ = false;
};

}  // namespace gyre
