// `gyre::Queue<Order> orders;` publishes to the queue that the table [queue.orders] describes.
#pragma once

#include <cstdint>
#include <string>

#include <gyre/app/handle.hpp>
#include <gyre/core/step.hpp>
#include <gyre/reflect/json.hpp>

namespace gyre {
namespace nats {

class Stream;

struct PublishOptions {
  /// A second message with this key is dropped, within the queue's `remember`. Empty is none.
  std::string once = {};
};

struct Stored {
  /// Its place in the queue, from 1.
  std::uint64_t sequence = 0;
  /// Whether an earlier message with the same `once` stands for it.
  bool was_there = false;
};

namespace detail {
Stream& find_stream(Version& version, std::string_view name);
Step<Stored> publish(Stream* stream, std::string json, PublishOptions options);
}  // namespace detail
}  // namespace nats

template <class T>
class Queue {
 public:
  using IsHandle = void;

  /// Copies the value at once, and returns when the server has stored it. It is sent again through
  /// an outage, which stores it once. After the queue's `timeout`, or on cancellation, it throws
  /// `outcome_unknown` if the message may have been stored.
  Step<nats::Stored> publish(const T& value, nats::PublishOptions options = {}) const {
    return nats::detail::publish(stream_, to_json(value), std::move(options));
  }

  static Queue inject(const Injection& injection) {
    Queue queue;
    queue.stream_ = &nats::detail::find_stream(injection.version, injection.name);
    return queue;
  }

 private:
  nats::Stream* stream_ = nullptr;
};

}  // namespace gyre
