// Runs a function on another thread, so that the loop goes on serving meanwhile.
//
// A cancelled caller returns at once while its job may still be running, so a job owns all that it
// uses: capture by value. The job, and a result or exception that nobody waits for, are destroyed
// on the loop's thread.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <gyre/core/context.hpp>

namespace gyre {

class ThreadPool;

namespace detail {

enum class Work { cpu, blocking };

class Job;

/// The waiting end of a job. Destroying it withdraws the job, or abandons it if it has started.
class JobCaller : public Wait {
 public:
  /// Owns the job even if it throws.
  JobCaller(Work work, Job* job);
  ~JobCaller();

  void await_resume();

 private:
  friend class gyre::ThreadPool;

  ThreadPool& pool_;
  Job* job_ = nullptr;
  std::exception_ptr error_;
};

class Job : public Link<Job> {
 public:
  virtual ~Job() = default;

 private:
  friend class gyre::ThreadPool;

  /// On a thread of the pool.
  virtual void run() = 0;
  /// On the loop's thread, and only while the caller waits.
  virtual void hand_over() = 0;

  Pin pin_ = pin_running_code();
  Activity activity_ = detached_activity().unrecorded();
  JobCaller* caller_ = nullptr;
  std::exception_ptr error_;
  bool has_started_ = false;
  bool is_cancelled_ = false;
};

template <class Call, class Value>
class JobOf final : public Job {
 public:
  JobOf(Call call, std::optional<Value>& destination)
      : call_(std::move(call)), destination_(destination) {}

 private:
  void run() override {
    if constexpr (std::is_void_v<decltype(call_())>) {
      call_();
      value_.emplace();
    } else {
      value_.emplace(call_());
    }
  }
  void hand_over() override { destination_.emplace(std::move(*value_)); }

  Call call_;
  std::optional<Value> value_;
  std::optional<Value>& destination_;
};

template <class T, class Call>
Step<T> run_job(Work work, Call call) {
  using Value = std::conditional_t<std::is_void_v<T>, bool, T>;
  std::optional<Value> value;
  co_await JobCaller(work, new JobOf<Call, Value>(std::move(call), value));
  if constexpr (!std::is_void_v<T>) {
    co_return std::move(*value);
  }
}

// Views are known by their shape, which spares every user the headers that name them.
template <class T>
concept View = requires(T text) { text.remove_prefix(0); } || requires { T::extent; } ||
               !std::is_same_v<std::unwrap_reference_t<T>, T>;

template <class T>
concept Borrowed =
    View<T> || (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>);

template <class Callable, class... Arguments>
auto offload_to(Work work, Callable callable, Arguments... arguments) {
  static_assert(!(Borrowed<Callable> || ... || Borrowed<Arguments>),
                "Pass offload values that own their data (std::string, std::vector, "
                "std::shared_ptr), not std::ref, a view, a string literal or a pointer: the job "
                "may outlive a cancelled caller.");
  using T = std::remove_cvref_t<std::invoke_result_t<Callable&, Arguments...>>;
  static_assert(!is_step<T>, "Give offload a plain function: a Step runs only on its loop.");
  static_assert(!View<T>,
                "Return a value that owns its data from an offloaded function, not a view: the "
                "job is gone when its caller resumes.");
  return run_job<T>(work,
                    [call = std::move(callable), ... values = std::move(arguments)]() mutable -> T {
                      return call(std::move(values)...);
                    });
}

}  // namespace detail

/// Gives the result of `callable(arguments...)`, or throws its exception. For CPU work: the threads
/// give way to the loop. Throws `overloaded` if the pool's queue is full.
/// On cancellation it throws at once. A job that has not started never does; one that has runs on,
/// and its result is dropped.
template <class Callable, class... Arguments>
auto offload(Callable callable, Arguments... arguments) {
  return detail::offload_to(detail::Work::cpu, std::move(callable), std::move(arguments)...);
}

/// Like `offload`, for calls that sleep. They have a pool of their own, so that neither kind of
/// work waits for the other.
template <class Callable, class... Arguments>
auto offload_blocking(Callable callable, Arguments... arguments) {
  return detail::offload_to(detail::Work::blocking, std::move(callable), std::move(arguments)...);
}

/// Inside an offloaded function: whether its result is no longer wanted. Elsewhere, false.
bool offload_cancelled();

}  // namespace gyre
