#include "cluster/mirror.hpp"

#include <gyre/core/combine.hpp>

#include "cluster/etcd_member.hpp"

namespace gyre::cluster {
namespace {

using namespace std::chrono_literals;

// After this much silence, the member is asked whether there was anything to say.
constexpr Duration probe_after = 1s;
constexpr Duration longest_probe = 3s;

Step<gateway::RangeReply> probe(gateway::Member& member, std::string request) {
  const auto answer = co_await timeout(longest_probe, member.call("kv/range", std::move(request)));
  co_return gateway::read_reply<gateway::RangeReply>(answer.text);
}

}  // namespace

Mirror::Mirror(Loop& loop, Etcd& etcd, std::string prefix, std::function<void()> on_change)
    : etcd_(etcd),
      prefix_(std::move(prefix)),
      on_change_(std::move(on_change)),
      outage_("following " + prefix_, Backoff(25ms, 400ms)),
      following_(loop) {
  following_.adopt(keep_following());
}

// No watch is resumed. The etcd that comes back may have been restored, and have another history
// under the same revisions.
Step<> Mirror::keep_following() {
  while (true) {
    std::exception_ptr failure;
    try {
      co_await list();
      gateway::Watch watch = co_await etcd_.watch(prefix_, revision_);
      try {
        co_await follow(watch);
      } catch (const Error& error) {
        etcd_.leave(watch.member());
        throw watch.member().attribute(error);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    co_await outage_.sit_out(failure);
  }
}

Step<> Mirror::list() {
  Listing listing = co_await etcd_.list(prefix_);
  revision_ = listing.revision;
  if (!is_filled_ || listing.entries != entries_) {
    is_filled_ = true;
    entries_ = std::move(listing.entries);
    on_change_();
  }
}

// It ends only by throwing.
Step<> Mirror::follow(gateway::Watch& watch) {
  for (bool is_owed_events = false;;) {
    const auto events = co_await watch.next(is_owed_events ? gateway::patience : probe_after);
    if (!events && is_owed_events) {
      throw Error(Code::unavailable, "a watch is silent, though its keys have changed");
    }
    is_owed_events = false;
    if (!events) {
      is_owed_events = !co_await is_up_to_date(watch.member());
    }
    if (!is_owed_events) {
      outage_.end();
    }
    if (!events || events->empty()) {
      continue;
    }
    for (const gateway::Event& event : *events) {
      std::string key = event.kv.key.data.substr(prefix_.size());
      if (event.type == gateway::Event::Type::PUT) {
        entries_.insert_or_assign(std::move(key), event.kv.to_entry());
      } else {
        entries_.erase(key);
      }
    }
    revision_ = events->back().kv.mod_revision.value();
    on_change_();
  }
}

// An answer shows that the member has a quorum. It comes on another connection, so it says nothing
// of the watch's, unless it shows a change that the watch should have brought.
Step<bool> Mirror::is_up_to_date(gateway::Member& member) {
  const auto latest = co_await probe(member, gateway::revision_request(prefix_));
  if (latest.header.revision.value() < revision_) {
    throw Error(Code::unavailable, "its revision has gone back");
  }
  if (latest.header.revision.value() == revision_) {
    co_return true;
  }
  // Any key that was made or changed is named. If none was, an erasure shows in the count.
  const auto changes = co_await probe(member, gateway::changes_request(prefix_, revision_));
  if (!changes.kvs.empty() || std::cmp_not_equal(changes.count.value(), entries_.size())) {
    co_return false;
  }
  revision_ = changes.header.revision.value();
  co_return true;
}

}  // namespace gyre::cluster
