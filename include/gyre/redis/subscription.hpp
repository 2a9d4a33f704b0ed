// Messages from Redis's channels. All of a worker's subscriptions to one server share a connection,
// and are restored when that is.
#pragma once

#include <string>

#include <gyre/core/erased.hpp>
#include <gyre/core/step.hpp>

namespace gyre::redis {

struct Message {
  std::string channel;
  std::string payload;
  /// Whether some may have been missed before this one, while the connection was down.
  bool follows_gap = false;
};

/// It ends when it is destroyed.
class Subscription {
 public:
  explicit Subscription(Erased member) : member_(std::move(member)) {}

  /// A cancelled wait loses no message. Once 64 MiB of them have been left waiting, it gives those
  /// and then throws `overloaded`.
  Step<Message> next() const;

 private:
  Erased member_;
};

}  // namespace gyre::redis
