#include "app/tenure.hpp"

#include <algorithm>

#include <gyre/core/loop.hpp>

#include "app/session.hpp"
#include "app/session_host.hpp"

namespace gyre {

bool Tenure::has_lapsed() const {
  return host_.loop().now() >= held_until_;
}

bool Tenure::is_arriving(Slot slot, std::uint64_t move) const {
  return std::ranges::any_of(all_roles, [&](Role role) {
    const ShardState& shard = shard_at(role, shard_of(slot));
    return shard.state == State::arriving && shard.move == move;
  });
}

void Tenure::hold_until(TimePoint moment) {
  const bool had_lapsed = has_lapsed();
  held_until_ = moment;
  host_.loop().set_timer(*this, moment);
  if (had_lapsed) {
    host_.on_ownership_changed();
  }
}

void Tenure::on_timer() {
  host_.on_ownership_changed();
}

void Tenure::settle(const std::function<Claim(Role, Shard)>& claim_of) {
  for (const Role role : all_roles) {
    std::vector<Shards> gone;
    for (Shard index = 0; index < shard_count; ++index) {
      ShardState& shard = shard_at(role, index);
      const Claim claim = claim_of(role, index);
      const State before = shard.state;
      const bool is_same_move = std::exchange(shard.move, claim.move) == claim.move;
      if (!claim.is_owned) {
        shard.state = claim.move != 0 ? State::arriving : State::foreign;
      } else if (claim.move == 0) {
        shard.state = State::open;
      } else if (before == State::foreign || (before == State::frozen && is_same_move)) {
        // A worker that starts during a move may come after its forerunner's part in it.
        shard.state = State::frozen;
      } else {
        shard.state = State::paused;
      }
      if (claim.is_owned || before == State::foreign || (before == shard.state && is_same_move)) {
        continue;
      }
      if (gone.empty() || gone.back().end != index) {
        gone.push_back({role, index, index});
      }
      ++gone.back().end;
    }
    for (const Shards shards : gone) {
      abandon(shards);
    }
  }
  host_.on_ownership_changed();
}

bool Tenure::is_quiet(Shards shards) const {
  const auto& all = shards_[std::to_underlying(shards.role)];
  return std::ranges::none_of(all.begin() + shards.first, all.begin() + shards.end,
                              &ShardState::job_count);
}

std::vector<Bucket> Tenure::buckets_of(Shards shards) {
  constexpr unsigned slots_in_bucket = slot_count / bucket_count;
  std::vector<Bucket> buckets;
  for (Bucket bucket = 0; bucket < bucket_count; ++bucket) {
    const unsigned first = shard_of(static_cast<Slot>(bucket * slots_in_bucket));
    if (first < shards.end && first + slots_in_bucket > shards.first) {
      buckets.push_back(bucket);
    }
  }
  return buckets;
}

void Tenure::for_each_in(Shards shards, Bucket bucket, const std::function<void(Session&)>& visit) {
  host_.for_each_in(bucket, [&](Session& session) {
    if (session.kind().role() == shards.role && shards.contains(shard_of(session.slot()))) {
      visit(session);
    }
  });
}

void Tenure::cancel_interleaved(Shards shards) {
  for (const Bucket bucket : buckets_of(shards)) {
    for_each_in(shards, bucket, &Session::cancel_interleaved);
  }
}

// A view may have taken them since the order was given.
void Tenure::set_state(Shards shards, State state) {
  for (Shard index = shards.first; index < shards.end; ++index) {
    State& own = shard_at(shards.role, index).state;
    own = own == State::paused || own == State::frozen ? state : own;
  }
}

void Tenure::pause(Shards shards) {
  set_state(shards, State::paused);
  host_.on_ownership_changed();
}

void Tenure::freeze(Shards shards) {
  set_state(shards, State::frozen);
  evict(shards, true);
}

void Tenure::abandon(Shards shards) {
  evict(shards, false);
}

void Tenure::evict(Shards shards, bool only_durable) {
  for (const Bucket bucket : buckets_of(shards)) {
    std::vector<Session*> leaving;
    for_each_in(shards, bucket, [&](Session& session) {
      if (!only_durable || session.kind().options().durable) {
        leaving.push_back(&session);
      }
    });
    for (Session* session : leaving) {
      session->fail_calls();
      session->kind().remove(*session);
    }
  }
}

}  // namespace gyre
