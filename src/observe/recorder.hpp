// A loop's part in tracing: it decides which new traces are recorded, and holds their finished
// spans until they are exported.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <gyre/core/wait_queue.hpp>
#include <gyre/observe/span.hpp>

#include "core/random.hpp"
#include "observe/registry.hpp"

namespace gyre::trace {

struct Record {
  struct Attribute {
    std::string key;
    std::variant<std::string, std::int64_t> value;
  };

  /// With its own span id, and no state.
  TraceContext context;
  std::string state;
  /// 0 at the root.
  std::uint64_t parent_id;
  Kind kind;
  std::string name;
  WallClock::time_point start;
  WallClock::time_point end = {};
  std::vector<Attribute> attributes = {};
  std::optional<std::string> failure = {};

  // While it is open.
  Activity* activity;
  Recorder* recorder;
  int exceptions_at_start;
};

struct Sampling {
  /// The share of new traces.
  double share = 1;
  double most_per_second = 100;
};

class Recorder {
 public:
  static constexpr std::size_t batch_size = 512;

  explicit Recorder(Loop& loop);

  /// Nothing is recorded without it.
  void configure(std::optional<Sampling> sampling) { sampling_ = sampling; }

  /// Gives the activity a new trace.
  void begin(Activity& activity) {
    // Half of the id is enough to be unique in one worker, and the salt tells workers apart.
    const std::uint64_t drawn = draw_random();
    activity.trace = {.id_high = (drawn * salt_) ^ salt_, .id_low = drawn};
    activity.recorder = nullptr;
    if (sampling_) [[unlikely]] {
      sample(activity);
    }
  }
  /// Has it go on with another's, whose choice stands.
  void follow(Activity& activity, const TraceContext& parent) {
    activity.trace = parent;
    activity.recorder = parent.is_sampled && sampling_ ? this : nullptr;
  }

  void add(std::unique_ptr<Record> record);
  std::size_t size() const { return finished_.size(); }
  std::vector<std::unique_ptr<Record>> take_batch();
  /// Woken when the first span comes, and when a batch is full.
  WaitQueue& exporters() { return exporters_; }
  void count_lost(std::size_t count);

 private:
  void sample(Activity& activity);

  Loop& loop_;
  std::uint64_t salt_ = draw_random() | 1;
  std::optional<Sampling> sampling_;
  TimePoint spent_until_;
  std::deque<std::unique_ptr<Record>> finished_;
  WaitQueue exporters_;
};

}  // namespace gyre::trace
