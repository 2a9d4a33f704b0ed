#include "net/queue_gauge.hpp"

#include <sys/eventfd.h>

#include <gyre/observe/log.hpp>

namespace gyre::net {
namespace {

constexpr Duration rest_between_probes{10};
constexpr Duration standing_time = std::chrono::seconds(1);
constexpr unsigned least_late_probes = 3;

}  // namespace

QueueGauge::QueueGauge(Loop& loop, Duration limit)
    : loop_(loop),
      limit_(limit),
      probe_(loop, Descriptor(check_system_call(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd")),
             [this](Readiness) { loop_.post(*this); }) {
  probe_.expect(Readiness::readable);
}

bool QueueGauge::look() {
  if (launched_at_ == never) {
    launch();
  }
  const bool is_standing = loop_.now() < sheds_until_;
  // The loop's time may be many slow requests old.
  return is_standing && loop_.read_clock() > later(launched_at_, limit_);
}

void QueueGauge::launch() {
  launched_at_ = loop_.now();
  eventfd_write(probe_.descriptor(), 1);
}

void QueueGauge::on_turn() {
  eventfd_t count = 0;
  eventfd_read(probe_.descriptor(), &count);
  probe_.expect(Readiness::readable);

  const TimePoint now = loop_.now();
  const TimePoint launched_at = std::exchange(launched_at_, never);
  const bool was_standing = launched_at < sheds_until_;
  if (now <= later(launched_at, limit_)) {
    late_in_a_row_ = 0;
    next_look_ = was_standing ? now : now + rest_between_probes;
    return;
  }
  late_since_ = late_in_a_row_++ == 0 ? launched_at : late_since_;
  if (was_standing || (late_in_a_row_ >= least_late_probes && now - late_since_ >= standing_time)) {
    sheds_until_ = later(later(now + standing_time, limit_), limit_);
    if (!was_standing) {
      log::warning("overloaded: refusing requests that have waited for max_queue_delay",
                   {{"max_queue_delay", limit_}});
    }
  }
}

}  // namespace gyre::net
