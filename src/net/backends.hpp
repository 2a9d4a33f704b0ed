// The servers behind one client: which there are, which are well, and which takes the next call.
#pragma once

#include <memory>
#include <span>

#include <gyre/core/erased.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/scope.hpp>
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
  /// Trials that have failed, plus one. 0 while it is in service.
  unsigned ejections = 0;
  TimePoint next_trial;
};

/// What an attempt says about its call and its server.
enum class Verdict {
  answered,
  unsent,  ///< The server cannot have done anything.
  failed,  ///< It may have, and another might do better.
  slow,
};

class Backends {
 public:
  /// `policy` outlives it. `usual` is the endpoint if that lists none. Throws if it is at fault.
  Backends(const CallPolicy& policy, std::string usual);

  /// Whether there are any. If so, it keeps them up to date, and otherwise await `look_up`.
  bool are_known(Loop& loop) {
    if (!all_.empty() && loop.now() >= next_look_up_) [[unlikely]] {
      look_up_soon(loop);
    }
    return !all_.empty();
  }
  /// Throws `unavailable` if it finds none.
  Step<> look_up();

  /// One that is not among `avoided`. Null if there is none in service or due for a trial.
  std::shared_ptr<Backend> pick(TimePoint now, std::string_view key,
                                std::span<const Backend* const> avoided);
  /// `epoch` is the backend's when the attempt began.
  void judge(Backend& backend, std::uint64_t epoch, Verdict verdict, std::string_view cause,
             TimePoint now);
  /// For when `pick` gives nothing.
  Error refusal() const;

 private:
  void look_up_soon(Loop& loop);
  Step<> look_up_one(std::size_t index);
  void rebuild();
  Duration time_out(const Backend& backend) const;

  const CallPolicy& policy_;
  std::string name_;
  /// For each of the endpoints, what it last stood for.
  std::vector<std::vector<std::string>> addresses_;
  std::vector<std::shared_ptr<Backend>> all_;
  std::size_t turn_ = 0;
  std::string last_cause_;
  TimePoint next_look_up_ = never;
  std::unique_ptr<Scope> looking_up_;
};

}  // namespace gyre::net
