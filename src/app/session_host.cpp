#include "app/session_host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include <gyre/core/loop.hpp>

#include "app/call_chain.hpp"
#include "app/durable_session.hpp"
#include "app/meters.hpp"
#include "app/version.hpp"
#include "observe/recorder.hpp"
#include "reflect/state.hpp"

namespace gyre {
namespace {

// A packed Session is its length, then its PackedSession as state JSON.
using RecordSize = std::uint64_t;

}  // namespace

SessionHost::SessionHost(Loop& loop, unsigned worker_index, Keeper::StoreMaker make_store)
    : loop_(loop),
      worker_index_(worker_index),
      recorder_(loop.service<trace::Recorder>()),
      keeper_(*this, std::move(make_store)) {}

SessionHost::~SessionHost() = default;

SessionKind* SessionHost::find_kind(std::string_view type) const {
  const auto found = std::ranges::find(kinds_, type, &SessionKind::name);
  return found != kinds_.end() ? found->get() : nullptr;
}

SessionKind& SessionHost::kind_for(std::string_view type) {
  SessionKind* found = find_kind(type);
  return found != nullptr ? *found
                          : *kinds_.emplace_back(std::make_unique<SessionKind>(*this, type));
}

void SessionHost::for_each_in(Bucket bucket, const std::function<void(Session&)>& visit) {
  for (const auto& kind : kinds_) {
    kind->for_each_in(bucket, std::cref(visit));
  }
}

void SessionHost::adopt(const Version& version) {
  // This version may host a type that the last one retired.
  while (left_to_sweep_ > 0 && !retired_.empty() && retired_ != version.retired_sessions()) {
    sweep_next();
  }
  retired_ = version.retired_sessions();
  for (const auto& kind : kinds_) {
    kind->define(nullptr);
  }
  for (const SessionDefinition& definition : version.sessions()) {
    kind_for(definition.type.name).define(&definition);
    retired_.erase(std::string(definition.type.name));
  }
  if (std::ranges::any_of(kinds_, [](const auto& kind) { return kind->options().durable; })) {
    keeper_.adopt(version.manifest());
  }
  left_to_sweep_ = bucket_count;
  loop_.post_next_turn(*this);
}

void SessionHost::sweep_next() {
  for (const auto& kind : kinds_) {
    const auto visit =
        retired_.contains(kind->name()) ? &Session::retire : &Session::leave_old_code;
    kind->for_each_in(next_to_sweep_, std::mem_fn(visit));
  }
  next_to_sweep_ = static_cast<Bucket>((next_to_sweep_ + 1) % bucket_count);
  --left_to_sweep_;
}

void SessionHost::on_turn() {
  const TimePoint end = loop_.read_clock() + std::chrono::microseconds(250);
  while (left_to_sweep_ > 0 && loop_.read_clock() < end) {
    sweep_next();
  }
  if (left_to_sweep_ > 0) {
    loop_.post_next_turn(*this);
  }
}

HeldCall* SessionHost::submit(const Call& call, Outcome& outcome) {
  const State state = buckets_[bucket_of(call.slot)].state;
  if (state != State::open && (state == State::frozen || call.chain.empty())) [[unlikely]] {
    return parked_.park(call, outcome);
  }
  if (tenure_) [[unlikely]] {
    if (call.purpose == Call::Purpose::adoption) {
      outcome = adopt(call);
      return nullptr;
    }
    HeldCall* parked = nullptr;
    if (const auto role = role_of(call.type); role && !is_admitted(*role, call, outcome, parked)) {
      return parked;
    }
  }
  hot_keys_.note(call);
  // Before the search, since it may unload the very Session.
  if (!has_room_for_new()) [[unlikely]] {
    keeper_.make_room();
  }
  SessionKind* kind = find_kind(call.type);
  if (kind == nullptr || kind->definition() == nullptr) {
    outcome = Outcome::failure(Code::unimplemented,
                               fmt::format("no module hosts the Session type {}", call.type));
  } else if (Session* session = kind->find(call.key, call.slot)) {
    return session->submit(call, outcome);
  } else if (kind->options().durable && call.key.size() > DurableSession::max_key_size) {
    outcome = Outcome::failure(Code::invalid_argument, fmt::format("a key is longer than {} bytes",
                                                                   DurableSession::max_key_size));
  } else if (call.mode != CallMode::create && !kind->options().durable) {
    outcome = Outcome::absent();
  } else if (!has_room_for_new() && !make_way()) {
    outcome = memory_refusal();
  } else {
    return kind->add(call.key, call.slot).submit(call, outcome);
  }
  return nullptr;
}

// A lapse is a failure, since a call that was sent again might come after a later one.
bool SessionHost::is_admitted(Role role, const Call& call, Outcome& outcome, HeldCall*& parked) {
  using enum Tenure::State;
  const Tenure::State state = tenure_->state_of(role, call.slot);
  if (state == foreign || state == arriving) {
    outcome = {.code = declined};
  } else if (tenure_->has_lapsed()) {
    outcome = lapse_refusal();
  } else if (state == frozen || (state == paused && call.chain.empty())) {
    parked = parked_.park(call, outcome);
  } else {
    return true;
  }
  return false;
}

Outcome SessionHost::lapse_refusal() {
  return Outcome::failure(Code::unavailable,
                          "the Session's node has not renewed its lease with etcd in time");
}

std::optional<Role> SessionHost::role_of(std::string_view type) const {
  const SessionKind* kind = find_kind(type);
  return kind != nullptr ? kind->role() : std::nullopt;
}

bool SessionHost::is_open(std::optional<Role> role, Slot slot) const {
  return buckets_[bucket_of(slot)].state == State::open &&
         (!tenure_ || !role ||
          (tenure_->state_of(*role, slot) == Tenure::State::open && !tenure_->has_lapsed()));
}

// They end within a turn or so, for which the last tenth of the memory has room.
bool SessionHost::make_way() {
  if (std::ranges::none_of(kinds_, [](const auto& kind) { return kind->options().makes_way; })) {
    return false;
  }
  if (ways_made_ > 0 && !is_full()) {
    --ways_made_;
    return true;
  }
  constexpr std::size_t sample_size = 128;
  constexpr std::size_t one_in = 8;
  std::vector<Session*> sample;
  for (std::size_t left = bucket_count; left > 0 && sample.size() < sample_size; --left) {
    next_to_thin_ = static_cast<Bucket>((next_to_thin_ + 1) % bucket_count);
    for (const auto& kind : kinds_) {
      if (kind->options().makes_way && !kind->options().durable &&
          buckets_[next_to_thin_].state == State::open) {
        kind->for_each_in(next_to_thin_, [&](Session& session) {
          if (session.can_make_way() && session.is_open()) {
            sample.push_back(&session);
          }
        });
      }
    }
  }
  std::ranges::sort(sample, {}, &Session::last_used);
  sample.resize((sample.size() + one_in - 1) / one_in);
  std::ranges::for_each(sample, &Session::end_for_idleness);
  ways_made_ = sample.size();
  return !sample.empty() && !is_full();
}

void SessionHost::wake(std::string_view type, std::string_view key) {
  const Slot slot = slot_of(key);
  SessionKind* kind = find_kind(type);
  if (kind == nullptr || kind->definition() == nullptr || !is_open(kind->role(), slot) ||
      is_closing_ || kind->find(key, slot) != nullptr) {
    return;
  }
  if (find_room_for_new()) {
    static_cast<DurableSession&>(kind->add(key, slot)).wake();
  }
}

bool SessionHost::find_room_for_new() {
  keeper_.make_room();
  return has_room_for_new() || make_way();
}

bool SessionHost::sweeps_store() const {
  return std::ranges::any_of(all_roles, [&](Role role) { return is_open(role, 0); });
}

OpenSlots SessionHost::open_slots() const {
  OpenSlots marks{.shards = std::string(shard_count, tenure_ ? '0' : '1')};
  for (const BucketState& bucket : buckets_) {
    marks.buckets += bucket.state == State::open ? '1' : '0';
  }
  for (const auto& kind : kinds_) {
    for (Shard shard = 0; tenure_ && kind->options().durable && shard < shard_count; ++shard) {
      if (tenure_->state_of(kind->options().role, shard) == Tenure::State::open) {
        marks.shards[shard] = '1';
      }
    }
  }
  return marks;
}

void SessionHost::measure() const {
  metrics::series(loop_, meters::session_bytes).set(static_cast<double>(memory_));
  for (const auto& kind : kinds_) {
    metrics::series(loop_, meters::sessions, {kind->name()}).set(static_cast<double>(kind->count));
    metrics::series(loop_, meters::mailbox_calls, {kind->name()})
        .set(static_cast<double>(kind->job_count));
  }
}

std::size_t SessionHost::session_count() const {
  std::size_t count = 0;
  for (const auto& kind : kinds_) {
    count += kind->count;
  }
  return count;
}

std::vector<std::string> SessionHost::keys_of(std::string_view type) const {
  std::vector<std::string> keys;
  SessionKind* kind = find_kind(type);
  for (Bucket bucket = 0; kind != nullptr && bucket < bucket_count; ++bucket) {
    kind->for_each_in(bucket, [&](const Session& session) { keys.push_back(session.key()); });
  }
  return keys;
}

void SessionHost::set_state(Buckets buckets, State state) {
  for (Bucket bucket = buckets.first; bucket < buckets.end; ++bucket) {
    buckets_[bucket].state = state;
  }
  ownership_changes_.wake_all();
}

bool SessionHost::is_quiet(Buckets buckets) const {
  return std::ranges::none_of(buckets_.begin() + buckets.first, buckets_.begin() + buckets.end,
                              &BucketState::job_count);
}

void SessionHost::cancel_interleaved(Buckets buckets) {
  for (Bucket bucket = buckets.first; bucket < buckets.end; ++bucket) {
    for_each_in(bucket, &Session::cancel_interleaved);
  }
}

Buffer SessionHost::pack(const Session& session) {
  try {
    Buffer record;
    if (const std::optional<PackedSession> packed = session.pack()) {
      reflect::write_state(reflect::type_of<PackedSession>(), &*packed, record);
    }
    return record;
  } catch (...) {
    throw Error(Code::internal, fmt::format("cannot save {}: {}",
                                            describe_session(session.kind().name(), session.key()),
                                            to_error(std::current_exception()).message()));
  }
}

void SessionHost::pack(Bucket bucket, Buffer& out) {
  for_each_in(bucket, [&](const Session& session) {
    if (const Buffer record = pack(session); !record.empty()) {
      const RecordSize size = record.size();
      out.append({reinterpret_cast<const char*>(&size), sizeof size});
      out.append(record.view());
    }
  });
}

void SessionHost::unpack(Buffer& records) {
  RecordSize size = 0;
  while (records.view().copy(reinterpret_cast<char*>(&size), sizeof size) == sizeof size &&
         records.size() - sizeof size >= size) {
    unpack_one(records.view().substr(sizeof size, size));
    records.consume(sizeof size + size);
  }
}

void SessionHost::unpack_one(std::string_view record) {
  PackedSession packed{};
  reflect::read_state(reflect::type_of<PackedSession>(), &packed, record);
  if (retired_.contains(packed.type)) {
    return;
  }
  SessionKind& kind = kind_for(packed.type);
  if (kind.definition() == nullptr) {
    kind.assume_role(packed.role);
  }
  const Slot slot = slot_of(packed.key);
  // Its shard may have left the node while it was between two workers.
  if (tenure_ && kind.role() && tenure_->state_of(*kind.role(), slot) == Tenure::State::foreign) {
    return;
  }
  if (Session* earlier = kind.find(packed.key, slot)) {
    kind.remove(*earlier);
  }
  kind.add(packed.key, slot).unpack(std::move(packed));
}

Outcome SessionHost::adopt(const Call& call) {
  std::uint64_t move = 0;
  std::from_chars(call.method.begin(), call.method.end(), move);
  try {
    if (!tenure_->is_arriving(call.slot, move)) {
      throw Error(Code::cancelled, "the move has been called off");
    }
    unpack_one(call.arguments);
    return {};
  } catch (const Error& error) {
    return Outcome::failure(error);
  }
}

void SessionHost::settle(const std::function<bool(Bucket)>& is_owned) {
  for (Bucket bucket = 0; bucket < bucket_count; ++bucket) {
    const bool is_own = is_owned(bucket);
    buckets_[bucket].state = is_own ? State::open : State::frozen;
    if (!is_own) {
      for (const auto& kind : kinds_) {
        kind->drop(bucket);
      }
    }
  }
  on_ownership_changed();
}

void SessionHost::on_ownership_changed() {
  parked_.retry_all();
  keeper_.look_for_due_now();
  ownership_changes_.wake_all();
}

void SessionHost::close() {
  is_closing_ = true;
  for (const auto& kind : kinds_) {
    for (Bucket bucket = 0;
         kind->definition() != nullptr && kind->definition()->type.on_idle && bucket < bucket_count;
         ++bucket) {
      kind->for_each_in(bucket, [](Session& session) { session.schedule(); });
    }
  }
}

bool SessionHost::is_quiet() const {
  const auto owes_hooks = [](const auto& kind) {
    return kind->count > 0 && !kind->options().durable && kind->definition() != nullptr &&
           kind->definition()->type.on_idle;
  };
  return is_quiet({0, bucket_count}) && !(is_closing_ && std::ranges::any_of(kinds_, owes_hooks));
}

Outcome SessionHost::memory_refusal() const {
  return Outcome::failure(
      Code::overloaded,
      fmt::format("Sessions have used up this worker's {} KiB; raise session_memory, or shorten "
                  "their idle time",
                  memory_limit_ / 1024));
}

void SessionHost::on_job_added(std::optional<Role> role, Slot slot, std::size_t bytes) {
  ++buckets_[bucket_of(slot)].job_count;
  if (tenure_ && role) {
    ++tenure_->job_count(*role, slot);
  }
  add_memory(bytes);
}

void SessionHost::on_job_removed(std::optional<Role> role, Slot slot, std::size_t bytes) {
  --buckets_[bucket_of(slot)].job_count;
  if (tenure_ && role) {
    --tenure_->job_count(*role, slot);
  }
  remove_memory(bytes);
}

}  // namespace gyre
