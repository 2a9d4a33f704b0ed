// One run of a consumer's Cmd, and what then becomes of each of its messages.
#pragma once

#include "nats/parcel.hpp"
#include "nats/stream.hpp"

namespace gyre::nats {

/// A version's Cmd for one group of one queue.
struct ConsumerPlan {
  Version& version;
  Stream& stream;
  const Cmd& cmd;
  /// With its group set, and a batch of 1 unless the Cmd takes more.
  ConsumerOptions options;
};

/// It throws nothing. If it is cancelled, the messages go back at once.
Step<> handle(const ConsumerPlan& plan, std::vector<std::unique_ptr<Parcel>> parcels);

}  // namespace gyre::nats
