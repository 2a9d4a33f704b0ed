// The line between the master and one worker: whole messages, in order, that can carry descriptors.
// Its end is the order to drain, so a master that dies gives the same order as one that stops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/time.hpp>

#include "node/client_counts.hpp"

namespace gyre::node {

struct ChannelMessage {
  enum class Kind : char {
    // From the master.
    launch = 'L',        ///< a Launch, with its descriptors
    start = 'S',         ///< every worker is ready
    connections = 'C',   ///< a Label for each of the sockets that came with it
    certificates = 'T',  ///< with the memory file of a TlsBundle
    // From a worker.
    ready = 'R',    ///< a Ready
    failure = 'F',  ///< the text of what kept it from starting
    report = 'P',   ///< a Report, which is also its heartbeat
    closed = 'X',   ///< the ClientKey of each counted connection that has closed
    // Not sent: the other side has closed, or has died.
    end = 'E',
  };

  Kind kind;
  std::string text;
  /// Fewer than were sent, if this process has run out of descriptors.
  std::vector<Descriptor> descriptors;
};

/// SCM_MAX_FD, from unix(7).
inline constexpr std::size_t most_descriptors_per_message = 253;

/// Never blocks. False if the message was not sent, and then the descriptors were not either.
bool send_message(int channel, ChannelMessage::Kind kind, std::string_view text = {},
                  std::span<const int> descriptors = {});

/// Never blocks. Nothing if no message is waiting.
std::optional<ChannelMessage> receive_message(int channel);

struct Label {
  std::size_t listener;
  ClientKey client = uncounted;
};

/// A message's text, for plain values that pass between two processes of one build.
template <class Value>
std::string_view as_text(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class Value>
std::vector<Value> from_text(std::string_view text) {
  std::vector<Value> values(text.size() / sizeof(Value));
  text.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

struct Launch {
  /// The order of the descriptors. A socket for each listener that is shared out comes last.
  enum Index : std::size_t {
    document,
    certificates,
    run_folder,
    drained_ticket,
    drained_signal,
    closed_ticket,
    closed_signal,
    first_socket,
  };

  unsigned index;
  unsigned worker_count;
  int master;
};

struct Ready {
  std::string io;
  std::string fallback_reason;
};

/// How often a worker reports when it has no news.
constexpr Duration heartbeat_period(Duration hang_timeout) {
  return std::min<Duration>(hang_timeout / 4, std::chrono::seconds(1));
}

struct Report {
  /// How many sockets it has been passed since it started.
  std::uint64_t received = 0;
  std::uint64_t connections = 0;
  std::uint64_t sessions = 0;
  std::uint64_t session_bytes = 0;
};

}  // namespace gyre::node
