// One queue as one worker sees it: a JetStream stream, which it makes if there is none, and another
// for its dead letters.
#pragma once

#include <gyre/nats/queue.hpp>

#include "app/resource.hpp"
#include "nats/line.hpp"

namespace gyre::nats {

class Stream final : public Resource {
 public:
  /// Throws if the options are at fault.
  Stream(Loop& loop, Options options, std::string_view queue);

  Line& line() { return line_; }
  const Options& options() const { return options_; }
  const std::string& name() const { return own_.stream; }

  /// As `Queue::publish`.
  Step<Stored> publish(std::string json, PublishOptions options);
  /// `headers` are lines that end in CRLF.
  Step<> bury(std::string_view payload, std::string_view id, std::string_view headers);

  /// JetStream's name for a group.
  std::string consumer_of(std::string_view group) const;
  /// Makes or changes the consumer, and makes the stream if need be. It tries once.
  Step<> prepare_consumer(std::string consumer, Duration ack_wait);

 private:
  struct Place {
    std::string stream;
    std::string subject;
    std::optional<Duration> keep;
    bool is_prepared = false;
  };
  struct Journey;

  Step<Stored> store(Place& place, Outgoing message, std::size_t room_to_spare);
  Step<Stored> keep_trying(Journey& journey);
  Step<> create(const Place& place);
  Step<> prepare(Place& place);
  /// Whether the stream may hold other queues too.
  bool has_own_subject() const { return own_.subject != own_.stream; }

  Options options_;
  Place own_;
  Place dead_;
  Line line_;
};

/// Whether it may name a stream or a consumer.
bool is_plain_name(std::string_view name);

}  // namespace gyre::nats
