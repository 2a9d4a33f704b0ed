// The servers behind one client: which there are, which are well, and which takes the next call.
#pragma once

#include <memory>
#include <span>

#include <gyre/core/erased.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/net/call_policy.hpp>

namespace gyre::net {

/// Whatever is under way on one holds a share of it, so the number of its owners is its load.
struct Backend {
  /// For `connect`.
  std::string address;
  /// The client's connections to it.
  Erased connections;

  std::uint64_t hash = 0;
  /// Changes with each strike, so that calls which fail together count once.
  std::uint64_t epoch = 0;
  unsigned strikes = 0;
  unsigned slow_strikes = 0;
  /// Trials that have failed, plus one. 0 while it is in service.
  unsigned ejections = 0;
  bool is_ejected_as_slow = false;
  TimePoint next_trial;
};

/// What an attempt says about its call and its server.
enum class Verdict {
  answered,
  late,     ///< It was answered, but later than a hedge would have been sent.
  pending,  ///< It has begun, and is judged afterwards.
  unsent,   ///< The server cannot have done anything.
  failed,   ///< It may have, and another might do better.
  slow,
};

constexpr bool is_final(Verdict verdict) {
  return verdict < Verdict::unsent;
}

class Backends {
 public:
  /// `policy` outlives it. `usual` is the endpoint if that lists none. Throws if it is at fault.
  Backends(const CallPolicy& policy, std::string usual);

  /// Whether there are any yet. Asking keeps them up to date.
  bool are_known(Loop& loop) {
    if (loop.now() >= next_look_up_) [[unlikely]] {
      look_up_soon(loop);
    }
    return !all_.empty();
  }
  /// Throws `unavailable` if every look-up has failed.
  Step<> until_known();

  /// One that is not among `avoided`. Null if there is none in service or due for a trial.
  std::shared_ptr<Backend> pick(TimePoint now, std::string_view key,
                                std::span<const Backend* const> avoided);
  /// `epoch` is the backend's when the attempt began.
  void judge(Backend& backend, std::uint64_t epoch, Verdict verdict, std::string_view cause,
             TimePoint now);
  /// For when `pick` gives nothing.
  Error refusal() const;

 private:
  struct Endpoint {
    /// What it last stood for.
    std::vector<std::string> addresses;
    bool is_being_looked_up = false;
  };

  std::size_t choose(TimePoint now, std::string_view key, std::span<const Backend* const> avoided,
                     bool takes_slow) const;
  bool can_spare_slow_one() const;
  void look_up_soon(Loop& loop);
  Step<> look_up_one(std::size_t index);
  void read_listed(Loop& loop, std::size_t index);
  void rebuild();
  Duration time_out(const Backend& backend) const;

  const CallPolicy& policy_;
  std::string name_;
  std::vector<Endpoint> endpoints_;
  /// Which of those need looking up, in DNS and in what etcd lists.
  std::vector<std::size_t> names_;
  std::vector<std::size_t> listed_;
  std::vector<std::shared_ptr<Backend>> all_;
  std::size_t turn_ = 0;
  std::string last_cause_;
  TimePoint next_look_up_ = never;
  WaitQueue waiters_;
  std::optional<Scope> looking_up_;
};

}  // namespace gyre::net
