#include "observe/recorder.hpp"

#include <cmath>

#include <gyre/core/loop.hpp>

namespace gyre::trace {
namespace {

constexpr std::size_t most_waiting = 8192;

constexpr metrics::Definition lost_spans{metrics::Kind::counter, "gyre_spans_lost_total",
                                         "Spans that did not reach the collector."};

}  // namespace

Recorder::Recorder(Loop& loop) : loop_(loop) {}

// Each trace uses up its share of a second, and a second's worth may come at once.
void Recorder::sample(Activity& activity) {
  using namespace std::chrono;
  const TimePoint now = loop_.now();
  activity.trace.is_shared = true;
  if (spent_until_ >= now + seconds(1) ||
      std::ldexp(static_cast<double>(draw_random() >> 11), -53) >= sampling_->share) {
    return;
  }
  spent_until_ = std::max(spent_until_, now) +
                 round<Clock::duration>(duration<double>(1 / sampling_->most_per_second));
  activity.trace.is_sampled = true;
  activity.recorder = this;
}

void Recorder::add(std::unique_ptr<Record> record) {
  if (finished_.size() >= most_waiting) {
    count_lost(1);
    return;
  }
  finished_.push_back(std::move(record));
  if (finished_.size() == 1 || finished_.size() == batch_size) {
    exporters_.wake_all();
  }
}

std::vector<std::unique_ptr<Record>> Recorder::take_batch() {
  std::vector<std::unique_ptr<Record>> batch;
  for (; !finished_.empty() && batch.size() < batch_size; finished_.pop_front()) {
    batch.push_back(std::move(finished_.front()));
  }
  return batch;
}

void Recorder::count_lost(std::size_t count) {
  metrics::series(loop_, lost_spans).add(static_cast<double>(count));
}

}  // namespace gyre::trace
