#include "cluster/registration.hpp"

#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

namespace gyre::cluster {
namespace {

using namespace std::chrono_literals;

constexpr int renewals_per_life = 5;
constexpr Duration longest_withdrawal = 1s;
// With the jitter, from 100 to 250 ms.
constexpr Backoff quick_retries(100ms, 125ms);

}  // namespace

Registration::Registration(Loop& loop, Etcd& etcd, Duration time_to_live, LeaseId inherited,
                           Hooks hooks)
    : etcd_(etcd),
      time_to_live_(time_to_live),
      hooks_(std::move(hooks)),
      lease_(inherited),
      lease_outage_("keeping a lease", quick_retries),
      write_outage_("writing the keys of a lease", quick_retries),
      renewing_(loop),
      writing_(loop) {
  renewing_.adopt(keep_lease());
}

void Registration::set_lease(LeaseId lease, TimePoint held_until) {
  lease_ = lease;
  held_until_ = held_until;
  hooks_.on_lease();
}

Step<> Registration::keep_lease() {
  while (true) {
    std::exception_ptr failure;
    try {
      const TimePoint due = co_await take_or_renew();
      lease_outage_.end();
      co_await sleep(std::chrono::ceil<Duration>(due - Clock::now()));
      continue;
    } catch (...) {
      failure = std::current_exception();
    }
    co_await lease_outage_.sit_out(failure);
  }
}

// Gives the time at which it is next due.
Step<TimePoint> Registration::take_or_renew() {
  if (const LeaseId abandoned = abandoned_; abandoned != 0) {
    co_await etcd_.revoke(abandoned);
    abandoned_ = abandoned_ == abandoned ? 0 : abandoned_;
  }
  std::optional<Etcd::Lease> held;
  if (lease_ == 0) {
    held = co_await etcd_.grant(time_to_live_);
  } else {
    held = co_await etcd_.renew(lease_);
  }
  // An answer can beat the cancellation by which its lease was given up.
  if (const Context& context = Context::current(); context.is_cancelled()) {
    throw context.cancellation_error();
  }
  if (!held) {
    log::warning("the lease in etcd has expired or was revoked; taking a new one");
    set_lease(0, {});
    co_return Clock::now();
  }
  // After an outage, etcd may have been restored to a time with this lease but older keys.
  if (!is_confirmed() || lease_outage_.is_on()) {
    refresh();
  }
  set_lease(held->id, later(held->sent_at, held->time_to_live));
  co_return held->sent_at + (held->time_to_live / renewals_per_life);
}

void Registration::refresh() {
  needs_writing_ = true;
  if (writing_.size() == 0) {
    writing_.adopt(keep_writing());
  }
}

// Without a lease it ends, and the next one starts it again.
Step<> Registration::keep_writing() {
  while (is_confirmed() && std::exchange(needs_writing_, false)) {
    std::exception_ptr failure;
    try {
      if (!co_await write(lease_)) {
        needs_writing_ = true;
        co_await Backoff(quick_retries).pause_with_jitter();
      }
      write_outage_.end();
      continue;
    } catch (...) {
      failure = std::current_exception();
    }
    needs_writing_ = true;
    co_await write_outage_.sit_out(failure);
  }
}

// False if it has to be tried again.
Step<bool> Registration::write(LeaseId lease) {
  if (lease == 0 || lease != lease_) {
    co_return false;
  }
  const Keys wanted = hooks_.keys(lease);
  for (const auto& [key, value] : wanted) {
    touched_.insert(key);
  }
  Entries found = co_await etcd_.read(touched_);
  if (lease != lease_) {
    co_return false;
  }

  // Putting a key again moves its revision, and so fails any write that is still on its way.
  Transaction transaction;
  for (const std::string& key : touched_) {
    const Entry& entry = found[key];
    transaction.if_modified_at[key] = entry.modified;
    if (const auto value = wanted.find(key); value == wanted.end()) {
      if (entry.lease == lease) {
        transaction.erasures.push_back(key);
      }
    } else if (is_in_doubt_ || entry.lease != lease || entry.value != value->second) {
      transaction.puts.push_back({key, value->second, lease});
    }
  }
  if (!transaction.puts.empty() || !transaction.erasures.empty()) {
    is_in_doubt_ = true;
    try {
      is_in_doubt_ = !co_await etcd_.commit(std::move(transaction));
    } catch (const Error& error) {
      if (error.code() != Code::not_found) {
        throw;
      }
      if (lease == lease_) {
        start_over();
      }
    }
    if (is_in_doubt_) {
      co_return false;
    }
  }
  std::erase_if(touched_, [&](const std::string& key) { return !wanted.contains(key); });
  co_return true;
}

void Registration::start_over() {
  if (lease_ == 0) {
    return;
  }
  abandoned_ = lease_;
  renewing_.cancel_present();
  renewing_.adopt(keep_lease());
  set_lease(0, {});
}

Step<> Registration::keep_revoking(LeaseId lease) {
  for (Backoff backoff = quick_retries;; co_await backoff.pause()) {
    try {
      co_return co_await etcd_.revoke(lease);
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) {
        throw;
      }
    }
  }
}

Step<> Registration::withdraw() {
  renewing_.cancel();
  writing_.cancel();
  if (lease_ != 0) {
    abandoned_ = lease_;
    set_lease(0, {});
  }
  if (abandoned_ == 0) {
    co_return;
  }
  try {
    co_await timeout(longest_withdrawal, keep_revoking(abandoned_));
    abandoned_ = 0;
  } catch (const Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    log::warning("the lease in etcd was not revoked, and will expire by itself",
                 {{"error", error.message()}});
  }
}

}  // namespace gyre::cluster
