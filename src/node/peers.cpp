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
                  inbound_.push_back(*new LinkFromWorker(*this, std::move(socket)));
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
    return runtime_.take(call, outcome);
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
    const bool is_unused = entry.second->is_unused() && !entry.second->carries_move;
    is_settled = is_settled && (!is_spare || is_unused);
    return is_spare && is_unused;
  });
  if (!is_settled && newly_lost_.empty()) {
    loop_.set_timer(tending_, tending_period);
  }
}

LinkToWorker* Peers::link_to(WorkerId worker, Outcome& failure) {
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
  return (outbound_[worker] = std::make_unique<LinkToWorker>(*this, std::move(socket), worker))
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
  for (const auto& [worker, link] : outbound_) {
    link->carries_move = false;
  }
  for (InboundLink& link : inbound_) {
    link.on_new_standing();
  }
  loop_.post(*this);
}

void Peers::set_view(std::uint64_t serial) {
  view_ = serial;
  for (InboundLink& link : inbound_) {
    link.on_new_standing();
  }
}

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
  if (Cluster* cluster = runtime_.cluster()) {
    co_await cluster->flush_notices();
  }
}

Step<> Peers::hand_over(Move move) {
  sessions_.pause(move.buckets);
  co_await settling_.until_quiet(sessions_, move.buckets);
  sessions_.freeze(move.buckets);
  co_await flush_notices();
  Buffer records;
  bool is_first = true;
  for (Bucket bucket = move.buckets.first; bucket < move.buckets.end; ++bucket) {
    sessions_.pack(bucket, records);
    while (records.size() >= piece_size || (bucket + 1 == move.buckets.end && !records.empty())) {
      const std::string_view piece = records.view().substr(0, piece_size);
      co_await send_piece(move.to, piece, is_first);
      is_first = false;
      records.consume(piece.size());
    }
  }
}

Step<> Peers::send_piece(WorkerId worker, std::string_view piece, bool is_first) {
  AwaitedCall answer;
  LinkToWorker* link = link_to(worker, answer.outcome);
  if (link != nullptr && !std::exchange(link->carries_move, true) && !is_first) {
    throw Error(Code::unavailable, fmt::format("the link to worker {} was lost", worker));
  }
  answer.follow(link != nullptr ? &link->send_sessions(piece) : nullptr);
  co_await answer.arrived;
  if (answer.outcome.code != Code::ok) {
    throw answer.outcome.error();
  }
}

}  // namespace gyre::node
