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

namespace gyre::node {

struct ChannelMessage {
  enum class Kind : char {
    // From the master.
    launch = 'L',       ///< a Launch, with its descriptors
    start = 'S',        ///< every worker is ready
    connections = 'C',  ///< one byte for each of the sockets that came with it
    // From a worker.
    ready = 'R',    ///< a Ready
    failure = 'F',  ///< the text of what kept it from starting
    report = 'P',   ///< a Report, which is also its heartbeat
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

struct Launch {
  /// The order of the descriptors. The last comes only with accept = "reuseport".
  enum Index : std::size_t {
    document,
    run_folder,
    drained_ticket,
    drained_signal,
    closed_ticket,
    closed_signal,
    listener,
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
