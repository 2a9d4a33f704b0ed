// The line between the master and one worker: whole messages, in order, that can carry descriptors.
// Its end is an order to drain too, so a master that dies gives the same order as one that stops.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gyre/core/timer.hpp>
#include <gyre/core/watch.hpp>

namespace gyre::node {

/// The texts are in messages.hpp.
struct ChannelMessage {
  enum class Kind : char {
    // From the master.
    launch = 'L',        ///< a Launch, with its descriptors
    start = 'S',         ///< every worker is ready
    connections = 'C',   ///< a Label for each socket; the files of unread bytes follow the sockets
    certificates = 'T',  ///< with the memory file of a TlsBundle
    order = 'O',         ///< an Order, which gets an Answer
    log_level = 'V',     ///< a log::Level
    inspect = 'I',       ///< asks for an inspection
    drain = 'Q',         ///< the node is stopping
    lease = 'H',         ///< until when, in ticks of the Clock, the node may serve its shards
    view = 'U',          ///< with the memory file of a ClusterView
    link = 'K',          ///< with the socket of a link from another node
    // From a worker.
    ready = 'R',       ///< a Ready, with the memory file of its Manifest
    failure = 'F',     ///< the text of what kept it from starting
    report = 'P',      ///< a Report, which is also its heartbeat
    closed = 'X',      ///< the ClientKey of each counted connection that has closed or left
    answer = 'A',      ///< an Answer
    departure = 'D',   ///< one connection for another worker, in the form of `connections`
    news = 'N',        ///< with the memory file of its News
    inspection = 'W',  ///< with the memory file of an Inspection
    // Not sent: the other side has closed, or has died.
    end = 'E',
  };

  Kind kind;
  std::string text = {};
  /// Fewer than were sent, if this process has run out of descriptors.
  std::vector<Descriptor> descriptors = {};
};

/// SCM_MAX_FD, from unix(7).
inline constexpr std::size_t most_descriptors_per_message = 253;

/// Never blocks. False if the message was not sent, and then the descriptors were not either.
bool send_message(int channel, ChannelMessage::Kind kind, std::string_view text = {},
                  std::span<const int> descriptors = {});

/// Never blocks. Nothing if no message is waiting.
std::optional<ChannelMessage> receive_message(int channel);

class Channel {
 public:
  /// `on_batch` follows the messages of one turn. Neither may destroy the channel.
  Channel(Loop& loop, Descriptor socket, std::function<void(ChannelMessage&)> on_message,
          std::function<void()> on_batch = {});

  int descriptor() const { return watch_.descriptor(); }

  /// Keeps the message, in order, until the other side has room for it.
  void send(ChannelMessage message);
  /// For a message that has somewhere else to go, or that a later one replaces.
  bool try_send(ChannelMessage::Kind kind, std::string_view text,
                std::span<const int> descriptors = {});

  bool has_sent_all() const { return unsent_.empty(); }

  /// Hands over one message, as the loop does by itself. False if there was none.
  bool read();

 private:
  void flush();

  std::function<void(ChannelMessage&)> on_message_;
  std::function<void()> on_batch_;
  Watch watch_;
  std::deque<ChannelMessage> unsent_;
  MemberTimer<Channel, &Channel::flush> retry_timer_{*this};
  bool has_ended_ = false;
};

}  // namespace gyre::node
