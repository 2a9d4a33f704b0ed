// `Background::lead`. The leader is the worker that owns the name's slot, so it changes as a
// Session moves, and ends with its node's lease.

#include <gyre/app/background.hpp>
#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"

namespace gyre {
namespace {

constexpr Duration pause_before_restart = std::chrono::seconds(1);

struct Office {
  Runtime& runtime;
  std::string name;
  Role role;
  Erased callable;
  Step<> (*start)(void*);
  Slot slot = slot_of(name);

  SessionHost& host() const { return runtime.sessions(); }
  bool is_held() const { return host().is_open(role, slot); }
};

// It counts as a job, so that its slot does not move before its work has ended.
class Term {
 public:
  explicit Term(const Office& office) : office_(office) {
    office.host().on_job_added(office.role, office.slot, 0);
  }
  Term(const Term&) = delete;
  Term& operator=(const Term&) = delete;
  ~Term() { office_.host().on_job_removed(office_.role, office_.slot, 0); }

 private:
  const Office& office_;
};

Step<> until_held_is(const Office& office, bool is_wanted) {
  while (office.is_held() != is_wanted) {
    WaitQueue::Place place(office.host().ownership_changes());
    co_await place;
  }
}

Step<> work(const Office& office) {
  while (true) {
    try {
      co_await office.start(office.callable.get());
    } catch (...) {
      if (!Context::current().is_cancelled()) {
        const Error error = to_error(std::current_exception());
        log::error("a leader's work failed", {{"name", office.name},
                                              {"error", error.message()},
                                              log::Field::lines("stack", error.stack())});
      }
    }
    co_await sleep(pause_before_restart);
  }
}

Step<> stand(Office office) {
  while (true) {
    co_await until_held_is(office, true);
    // After a swap, the old version's work ends first.
    const Mutex::Guard turn = co_await office.runtime.lock_of_leader(office.name).lock();
    if (office.is_held()) {
      const Term term(office);
      co_await any(work(office), until_held_is(office, false));
    }
  }
}

}  // namespace

void Background::lead_with(std::string name, Role role, Erased callable,
                           Step<> (*start)(void*)) const {
  Runtime& runtime = detail::injected(version_, "Background").runtime();
  adopt(stand({runtime, std::move(name), role, std::move(callable), start}), true);
}

}  // namespace gyre
