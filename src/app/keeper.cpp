#include "app/keeper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "app/durable_session.hpp"
#include "app/session_host.hpp"
#include "core/simulation.hpp"

namespace gyre {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_in_group = 1024;
constexpr std::size_t most_bytes_in_group = std::size_t{16} << 20;
constexpr Duration store_time_limit = 30s;
constexpr Duration look_period = 1s;
constexpr Duration sweep_period = 10s;

std::size_t size_of(const Change& change) {
  std::size_t bytes = change.row ? change.row->state.json.size() : 0;
  for (const Appended& appended : change.appends) {
    bytes += appended.entry.json.size();
  }
  return bytes;
}

// What is stored stands for the running version, in the shapes that were written last.
void check_against(std::vector<StoredShape> stored, const Manifest& next) {
  std::ranges::sort(stored, {}, &StoredShape::seen_at);
  Manifest running;
  ShapeHistory::Saved history;
  for (const StoredShape& each : stored) {
    const auto shape = from_json<reflect::Shape>(each.shape);
    history.entries.push_back({each.type, each.version, shape});
    if (each.seen_at != 0) {
      running.sessions[each.type][each.version] = shape;
      running.durable_sessions.insert(each.type);
    }
  }
  ShapeHistory::load(std::move(history)).check(running, next);
}

}  // namespace

Keeper::Keeper(SessionHost& host, StoreMaker make_store)
    : host_(host), make_store_(std::move(make_store)), work_(host.loop()) {}

Keeper::~Keeper() = default;

void Keeper::require_store() {
  if (!store_) {
    store_ = make_store_();
    work_.adopt(commit_groups());
    work_.adopt(watch_for_due());
  }
}

Step<> Keeper::check(Manifest manifest) {
  if (manifest.durable_sessions.empty()) {
    co_return;
  }
  try {
    co_await timeout(store_time_limit, store_->open());
  } catch (const Error& error) {
    throw Error(error.code(), "cannot open the store of durable Sessions: " + error.message());
  }
  std::vector<StoredShape> stored = co_await store_->shapes();
  try {
    check_against(stored, manifest);
    co_return;
  } catch (const Error&) {
    // Ignored: nothing may be left in the shape at fault, which takes a scan to find out.
  }
  std::vector<StoredShape> in_use;
  for (StoredShape& shape : stored) {
    if (co_await store_->holds(shape)) {
      in_use.push_back(std::move(shape));
    }
  }
  check_against(std::move(in_use), manifest);
}

void Keeper::adopt(const Manifest& manifest) {
  manifest_ = manifest;
  are_shapes_recorded_ = false;
  look_for_due_now();
}

void Keeper::start() {
  has_started_ = true;
  look_for_due_now();
}

void Keeper::look_for_due_now() {
  must_look_ = true;
  watcher_.wake_all();
}

void Keeper::enqueue(DurableSession& session) {
  queued_.push_back(session);
  committer_.wake_all();
}

void Keeper::note_use(DurableSession& session) {
  by_use_.push_back(session);
}

void Keeper::make_room() {
  constexpr int most_to_try = 256;
  for (int tried = 0; tried < most_to_try && !by_use_.empty() && !host_.has_room_for_new();
       ++tried) {
    DurableSession& oldest = by_use_.front();
    by_use_.push_back(oldest);
    oldest.unload_if_quiet();
  }
}

Step<> Keeper::commit_groups() {
  while (true) {
    while (queued_.empty()) {
      WaitQueue::Place place(committer_);
      co_await place;
    }
    std::vector<std::shared_ptr<Change>> group;
    for (std::size_t bytes = 0;
         !queued_.empty() && group.size() < most_in_group && bytes < most_bytes_in_group;) {
      DurableSession& session = queued_.front();
      committing_.push_back(session);
      bytes += size_of(*group.emplace_back(session.take_change()));
    }
    std::optional<Error> failure;
    try {
      co_await timeout(store_time_limit, commit(group));
    } catch (...) {
      failure = to_error(std::current_exception());
    }
    look_within(look_period);
    while (DurableSession* session = committing_.pop_front()) {
      session->on_committed(failure);
    }
  }
}

Step<> Keeper::commit(std::span<const std::shared_ptr<Change>> group) {
  co_await open();
  if (!std::exchange(are_shapes_recorded_, true)) {
    std::vector<StoredShape> shapes;
    for (const std::string& type : manifest_.durable_sessions) {
      const auto& [version, shape] = *manifest_.sessions.at(type).rbegin();
      shapes.push_back({type, version, to_json(shape), wall_now()});
    }
    const std::vector retired(manifest_.retired_sessions.begin(), manifest_.retired_sessions.end());
    try {
      co_await store_->record_shapes(shapes, retired);
    } catch (const Error& error) {
      are_shapes_recorded_ = false;
      throw Error(Code::unavailable, error.message());
    }
  }
  co_await store_->commit(group);
}

Step<> Keeper::open() {
  if (!is_open_) {
    co_await store_->open();
    is_open_ = true;
  }
}

Step<> Keeper::watch_for_due() {
  Loop& loop = host_.loop();
  TimePoint next_sweep = loop.now();
  bool is_failing = false;
  while (true) {
    while (!std::exchange(must_look_, false)) {
      WaitQueue::Place place(watcher_);
      co_await place;
    }
    if (!has_started_ || host_.is_closing() || manifest_.durable_sessions.empty()) {
      continue;
    }
    Duration pause = look_period;
    try {
      co_await timeout(store_time_limit, open());
      co_await wake_due();
      // The owner of the first slot does this for all.
      if (host_.sweeps_store() && loop.now() >= next_sweep) {
        const TimePoint end = loop.now() + (look_period / 2);
        bool has_more = true;
        while (has_more && loop.now() < end) {
          has_more = co_await timeout(store_time_limit, store_->sweep());
        }
        next_sweep = has_more ? loop.now() : loop.now() + sweep_period;
      }
      // Its clock may skip days, and only this worker writes to its slots.
      if (Simulation::present() != nullptr) {
        pause = std::max(pause, co_await time_until_due() - look_ahead);
      }
      is_failing = false;
    } catch (const Error& error) {
      if (!std::exchange(is_failing, true)) {
        log::warning("durable timers wait for the store", {{"error", error.message()}});
      }
    }
    look_within(pause);
  }
}

void Keeper::look_within(Duration span) {
  if (const TimePoint due = later(host_.loop().now(), span);
      !look_timer_.is_set() || due < look_timer_.due()) {
    host_.loop().set_timer(look_timer_, due);
  }
}

Step<Duration> Keeper::time_until_due() {
  const std::vector types(manifest_.durable_sessions.begin(), manifest_.durable_sessions.end());
  const std::vector<DueSession> page =
      co_await store_->find_due(types, host_.open_slots(), wall_never, {});
  co_return page.empty() ? forever : wall_until(page.front().wake_at);
}

Step<> Keeper::wake_due() {
  const std::vector types(manifest_.durable_sessions.begin(), manifest_.durable_sessions.end());
  const OpenSlots slots = host_.open_slots();
  const WallTime by = wall_after(wall_now(), look_ahead);
  for (DueSession after; !host_.is_closing();) {
    std::vector<DueSession> page =
        co_await timeout(store_time_limit, store_->find_due(types, slots, by, after));
    if (page.empty()) {
      break;
    }
    for (const DueSession& due : page) {
      host_.wake(due.type, due.key.data);
    }
    after = std::move(page.back());
    // A backlog is taken a page at a time, so that calls get their turns in between.
    co_await yield();
    if (!queued_.empty() || !committing_.empty()) {
      co_await sleep(10ms);
    }
  }
}

}  // namespace gyre
