// A worker's links to the others, and the way that a call takes to its Session's owner.
//
// Each worker listens on a socket in the run folder, and a link opens on the first call that needs
// it. A call to a worker that is down fails at once, and is not retried. One that comes back
// "moved, not run" is. To keep a caller's order across a move, a bucket's calls go to its new owner
// only when none is left with the old one.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include <gyre/core/acceptor.hpp>

#include "app/parked_call.hpp"
#include "node/run_folder.hpp"
#include "node/settling.hpp"
#include "node/slot_table.hpp"
#include "node/worker_links.hpp"

namespace gyre {
class Runtime;
class SessionHost;
}  // namespace gyre

namespace gyre::node {

class Peers final : public Transport, private Task {
 public:
  /// `on_version` is told which version of the modules a caller is running.
  Peers(Loop& loop, const RunFolder& folder, SlotTable table, WorkerId self, Runtime& runtime,
        std::function<void(unsigned)> on_version);
  ~Peers() override;

  bool is_local(Slot slot) const override { return table_.owner_of(slot) == self_; }
  HeldCall* submit(const Call& call, Outcome& outcome) override;
  bool is_member() const override { return is_member_; }
  const std::vector<WorkerId>& other_members() const override { return other_members_; }
  WorkerId self() const override { return self_; }
  WorkerId owner_of(Slot slot) const override { return table_.owner_of(slot); }
  void watch_members() override;
  void post(WorkerId worker, const Notice& notice) override;
  HeldCall* notify(WorkerId worker, const Notice& notice, Outcome& failure) override;

  const SlotTable& table() const { return table_; }
  /// Ends any move that is under way, whichever way it went.
  void set_table(SlotTable table);
  void set_version(unsigned version) { version_ = version; }
  /// The serial of the ClusterView.
  void set_view(std::uint64_t serial);

  /// Waits until what has been posted has been taken, or else the notices of a slot's next owner
  /// could overtake it.
  Step<> flush_notices();

  /// Sends the buckets' Sessions to another worker, and leaves them frozen here until the next
  /// table. Throws if they do not come to rest, or the other does not take them.
  Step<> hand_over(Move move);

  /// Whether no other worker has a link to this one.
  bool is_unvisited() const { return inbound_.empty(); }

 private:
  friend class LinkFromWorker;
  friend class LinkToWorker;

  /// A bucket's calls from this worker.
  struct Lane {
    explicit Lane(std::size_t& parked_bytes) : returned(parked_bytes), fresh(parked_bytes) {}
    bool is_holding() const { return !returned.empty() || !fresh.empty(); }

    std::uint32_t outstanding = 0;
    WorkerId sent_to = 0;
    std::uint32_t sent_epoch = 0;
    ParkedCalls returned;
    ParkedCalls fresh;
  };

  LinkToWorker* link_to(WorkerId worker, Outcome& failure);

  Step<> send_piece(WorkerId worker, std::string_view piece, bool is_first);
  void on_call_ended(Bucket bucket);
  void on_turn() override;
  void note_loss(WorkerId worker);
  void tend_links();

  Loop& loop_;
  const RunFolder& folder_;
  SlotTable table_;
  unsigned version_ = 0;
  WorkerId self_;
  std::uint64_t view_ = 0;
  Settling settling_;
  bool is_member_ = false;
  std::vector<WorkerId> other_members_;
  Runtime& runtime_;
  SessionHost& sessions_;
  std::function<void(unsigned)> on_version_;
  Acceptor acceptor_;
  std::size_t parked_bytes_ = 0;
  std::deque<Lane> lanes_;
  List<InboundLink> inbound_;
  std::map<WorkerId, std::unique_ptr<LinkToWorker>> outbound_;
  bool watches_members_ = false;
  /// Those that the Runtime has yet to hear of, and those that have not been reached since it did.
  std::set<WorkerId> newly_lost_;
  std::set<WorkerId> lost_;
  MemberTimer<Peers, &Peers::tend_links> tending_{*this};
};

}  // namespace gyre::node
