// Server-sent events.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/app/topic.hpp>
#include <gyre/http/reply_stream.hpp>

namespace gyre::http {

/// A reply that goes on for as long as the client stays: the messages of Topics' keys, from where
/// its Last-Event-ID says. No module's code serves it, so a swap leaves it alone.
struct Events {
  /// Up to 64.
  std::vector<AnyTopicKey> keys;
  /// For a client with no Last-Event-ID: the id of an event, or "0" for all that is kept.
  std::optional<std::string> since = {};
  /// For presence.
  std::optional<std::string> user = {};

  static constexpr std::string_view family = "http";
  void send_to(Exchange& erased) const;
};

struct Event {
  /// UTF-8, which may have several lines.
  std::string_view data;
  /// These two may not.
  std::string_view name = {};
  std::string_view id = {};
};

/// A parameter for a Cmd that makes its own events. It is a ReplyStream in all else.
class EventStream {
 public:
  std::optional<std::string_view> last_event_id() const;
  Step<> send(const Event& event) const;
  bool is_stopping() const { return stream_.is_stopping(); }

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_reply_stream;
  static EventStream from(Exchange& exchange) { return EventStream(exchange); }

 private:
  explicit EventStream(Exchange& exchange)
      : exchange_(&exchange), stream_(ReplyStream::from(exchange)) {}

  Exchange* exchange_;
  ReplyStream stream_;
};

}  // namespace gyre::http
