// Cmds that take a queue's messages. A message is acknowledged when its Cmd has returned, and comes
// again if that throws or its worker dies. So it is handled at least once, and in no fixed order.
#pragma once

#include <string>
#include <vector>

#include <gyre/app/app.hpp>
#include <gyre/core/error.hpp>

namespace gyre {
namespace nats {

/// The table [consumer.QUEUE], or [consumer."QUEUE/GROUP"], overrides these.
struct ConsumerOptions {
  /// Each group gets every message. A queue with more than one needs `keep`.
  std::optional<std::string> group = {};
  /// How many runs of the Cmd each worker has at once.
  unsigned concurrency = 16;
  /// The most messages in a `Batch`.
  unsigned batch = 100;
  /// After this many, a message becomes a dead letter.
  unsigned attempts = 10;
  /// The wait before the second attempt, which doubles up to `longest_backoff`.
  Duration backoff = std::chrono::seconds(1);
  Duration longest_backoff = std::chrono::minutes(5);
  /// Of one run.
  Duration time_limit = std::chrono::seconds(30);
  /// How soon the messages of a worker that has died go to another.
  Duration ack_wait = std::chrono::seconds(10);
};

struct Receipt {
  /// The same in each attempt, and another in each queue and group: fit for a Session's `once`.
  std::string id;
  /// From 1.
  unsigned attempt = 0;
};

namespace detail {

inline constexpr unsigned needs_batch = 1U << 20;

std::size_t count_messages(Exchange& exchange);
Receipt read_message(Exchange& exchange, std::size_t index, const reflect::Type& type, void* value);
/// For the exception that is being handled. Throws it on if no message is left.
void reject_message(Exchange& exchange, std::size_t index);

/// Gives the Cmd's route.
std::string route_of(std::string_view queue, const ConsumerOptions& options);
void add_consumer(Version& version, std::string_view queue, ConsumerOptions options);

}  // namespace detail

/// A parameter, for a Cmd that wants more than the value.
template <class T>
struct Message : Receipt {
  T value{};

  static constexpr std::string_view family = "queue";
  static constexpr unsigned needs = 0;
  static Message from(Exchange& exchange, std::size_t index = 0) {
    Message message;
    static_cast<Receipt&>(message) =
        detail::read_message(exchange, index, reflect::type_of<T>(), &message.value);
    gyre::validate(message.value);
    return message;
  }
};

/// A parameter: the messages that are waiting, at least one. Those that are not a `T` are left out,
/// and become dead letters.
template <class T>
struct Batch : std::vector<Message<T>> {
  static constexpr std::string_view family = "queue";
  static constexpr unsigned needs = detail::needs_batch;
  static Batch from(Exchange& exchange) {
    Batch batch;
    for (std::size_t index = 0; index < detail::count_messages(exchange); ++index) {
      try {
        batch.push_back(Message<T>::from(exchange, index));
      } catch (const Error&) {
        detail::reject_message(exchange, index);
      }
    }
    return batch;
  }
};

}  // namespace nats

template <class Callable>
void App::consume(std::string_view queue, Callable callable, const nats::ConsumerOptions& options) {
  adopt_cmd(Cmd::as_consumer, nats::detail::route_of(queue, options),
            new Callable(std::move(callable)), {});
  nats::detail::add_consumer(version_, queue, options);
}

template <class Callable>
void App::consume(std::string_view queue, Callable callable) {
  consume(queue, std::move(callable), {});
}

}  // namespace gyre
