#include "node/peers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include <gyre/core/context.hpp>

#include "app/runtime.hpp"
#include "net/sockets.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_interleaved = 1s;
// Or else long polls would add a second to each of a command's many moves.
constexpr Duration patience_once_exhausted = 100ms;
constexpr Duration patience_with_methods = 5s;
constexpr Duration tending_period = 20ms;
constexpr std::size_t piece_size = std::size_t{128} * 1024;

}  // namespace

Peers::Peers(Loop& loop, const RunFolder& folder, SlotTable table, WorkerId self, Runtime& runtime,
             std::function<void(unsigned)> on_version)
    : loop_(loop),
      folder_(folder),
      self_(self),
      runtime_(runtime),
      sessions_(runtime.sessions()),
      on_version_(std::move(on_version)),
      acceptor_(loop, net::open_listener(folder.fresh_peer_socket(self)),
                {.on_connection = [this](Descriptor socket) {
                  inbound_.push_back(*new InboundLink(*this, std::move(socket)));
                }}) {
  while (lanes_.size() < bucket_count) {
    lanes_.emplace_back(parked_bytes_);
  }
  set_table(std::move(table));
  acceptor_.resume();
}

Peers::~Peers() {
  while (InboundLink* link = inbound_.pop_front()) {
    delete link;
  }
}

HeldCall* Peers::submit(const Call& call, Outcome& outcome) {
  const WorkerId owner = table_.owner_of(call.slot);
  Lane& lane = lanes_[bucket_of(call.slot)];
  if (lane.is_holding() || (lane.outstanding > 0 && lane.sent_to != owner)) [[unlikely]] {
    return lane.fresh.park(call, outcome);
  }
  if (owner == self_) {
    return sessions_.submit(call, outcome);
  }
  OutboundLink* link = link_to(owner, outcome);
  HeldCall* held = link != nullptr ? link->send(call, outcome) : nullptr;
  if (held != nullptr) {
    ++lane.outstanding;
    lane.sent_to = owner;
    lane.sent_epoch = table_.epoch;
  }
  return held;
}

HeldCall* Peers::notify(WorkerId worker, const Notice& notice, Outcome& failure) {
  OutboundLink* link = link_to(worker, failure);
  return link != nullptr ? link->send(notice, failure) : nullptr;
}

void Peers::post(WorkerId worker, const Notice& notice) {
  Outcome failure;
  if (OutboundLink* link = link_to(worker, failure)) {
    link->post(notice);
  } else {
    note_loss(worker);
  }
  if (!tending_.is_set() && !std::ranges::binary_search(other_members_, worker)) {
    loop_.set_timer(tending_, tending_period);
  }
}

void Peers::watch_members() {
  watches_members_ = true;
  tend_links();
}

void Peers::note_loss(WorkerId worker) {
  if (lost_.insert(worker).second) {
    newly_lost_.insert(worker);
    loop_.set_timer(tending_, Duration::zero());
  }
}

// A link closes when the worker at its other end dies, so one is kept to each member that is
// watched. A worker that is leaving waits for the links to it to close.
void Peers::tend_links() {
  for (const WorkerId worker : std::exchange(newly_lost_, {})) {
    runtime_.on_worker_lost(worker);
  }
  bool is_settled = true;
  for (const WorkerId worker :
       watches_members_ ? std::span(other_members_) : std::span<WorkerId>()) {
    if (Outcome failure; link_to(worker, failure) == nullptr) {
      note_loss(worker);
      is_settled = false;
    }
  }
  std::erase_if(outbound_, [&](const auto& entry) {
    const bool is_spare = !std::ranges::binary_search(other_members_, entry.first);
    is_settled = is_settled && (!is_spare || entry.second->is_unused());
    return is_spare && entry.second->is_unused();
  });
  if (!is_settled && newly_lost_.empty()) {
    loop_.set_timer(tending_, tending_period);
  }
}

OutboundLink* Peers::link_to(WorkerId worker, Outcome& failure) {
  if (const auto found = outbound_.find(worker); found != outbound_.end()) {
    return found->second.get();
  }
  Descriptor socket = net::start_connecting(folder_.peer_socket(worker));
  if (!socket) {
    const int error = errno;
    failure = Outcome::failure(
        Code::unavailable,
        system_failure(fmt::format("cannot reach worker {}", worker), error).message());
    return nullptr;
  }
  lost_.erase(worker);
  return (outbound_[worker] = std::make_unique<OutboundLink>(*this, std::move(socket), worker))
      .get();
}

void Peers::on_call_ended(Bucket bucket) {
  Lane& lane = lanes_[bucket];
  if (--lane.outstanding == 0 && (lane.is_holding() || lane.sent_to != table_.owners[bucket])) {
    loop_.post(*this);
  }
}

void Peers::on_turn() {
  // A call came back because the table here was behind, so it waits for a later one.
  for (Bucket bucket = 0; bucket < bucket_count; ++bucket) {
    Lane& lane = lanes_[bucket];
    if (lane.outstanding == 0 && (lane.returned.empty() || lane.sent_epoch != table_.epoch)) {
      lane.returned.splice(lane.fresh);
      lane.returned.retry_all();
    }
  }
  tend_links();
}

void Peers::set_table(SlotTable table) {
  table_ = std::move(table);
  std::set<WorkerId> members(table_.owners.begin(), table_.owners.end());
  is_member_ = members.erase(self_) > 0;
  other_members_.assign(members.begin(), members.end());
  sessions_.settle([&](Bucket bucket) { return table_.owners[bucket] == self_; });
  for (InboundLink& link : inbound_) {
    link.on_new_table();
  }
  loop_.post(*this);
}

Step<> Peers::come_to_rest(Buckets buckets) {
  const TimePoint start = loop_.now();
  sessions_.pause(buckets);
  while (!sessions_.is_quiet(buckets)) {
    if (loop_.now() - start > patience_with_methods) {
      throw Error(Code::deadline_exceeded, "Sessions that have to move were still busy after " +
                                               to_text(patience_with_methods));
    }
    if (loop_.now() - start >
        (start < impatient_until_ ? patience_once_exhausted : patience_with_interleaved)) {
      impatient_until_ = loop_.now() + patience_with_methods;
      sessions_.cancel_interleaved(buckets);
    }
    co_await sleep(1ms);
  }
  sessions_.freeze(buckets);
}

// Or else the next owner's notices could overtake this one's.
Step<> Peers::flush_notices() {
  std::deque<AwaitedCall> answers;
  for (const auto& [worker, link] : outbound_) {
    if (link->has_posted()) {
      AwaitedCall& answer = answers.emplace_back();
      answer.follow(link->send(Notice{Notice::Kind::mark}, answer.outcome));
    }
  }
  for (AwaitedCall& answer : answers) {
    co_await answer.arrived;
  }
}

Step<> Peers::hand_over(Move move) {
  co_await come_to_rest(move.buckets);
  co_await flush_notices();
  Buffer records;
  for (Bucket bucket = move.buckets.first; bucket < move.buckets.end; ++bucket) {
    sessions_.pack(bucket, records);
    while (records.size() >= piece_size || (bucket + 1 == move.buckets.end && !records.empty())) {
      const std::string_view piece = records.view().substr(0, piece_size);
      co_await send_piece(move.to, piece);
      records.consume(piece.size());
    }
  }
}

Step<> Peers::send_piece(WorkerId worker, std::string_view piece) {
  AwaitedCall answer;
  OutboundLink* link = link_to(worker, answer.outcome);
  answer.follow(link != nullptr ? &link->send_sessions(piece) : nullptr);
  co_await answer.arrived;
  if (answer.outcome.code != Code::ok) {
    throw answer.outcome.error();
  }
}

}  // namespace gyre::node
