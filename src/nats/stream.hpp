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
  Step<> bury(std::string_view payload, std::string_view id, std::string headers);

  /// Makes or changes the group's consumer, and makes the stream if need be. It tries once.
  Step<> prepare_group(const std::string& group, Duration ack_wait);

 private:
  struct Place {
    std::string stream;
    std::string subject;
    std::optional<Duration> keep;
  };
  struct Journey;

  Step<Stored> store(const Place& place, Outgoing message, std::size_t room_to_spare);
  Step<Stored> keep_trying(Journey& journey);
  Step<> create(const Place& place);

  Options options_;
  Place own_;
  Place dead_;
  Line line_;
};

/// Whether it may name a stream or a consumer.
bool is_plain_name(std::string_view name);

}  // namespace gyre::nats
