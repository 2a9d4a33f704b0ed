// permessage-deflate (RFC 7692). A thread's sockets share one zlib stream for each direction, so
// all that a socket keeps is its peer's window, and a broadcast is compressed once.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gyre::http {

/// With no reference to earlier messages.
std::string deflate_message(std::string_view plain);

/// Nothing if it is damaged. It stops soon after `max_size`, so a longer result is incomplete.
std::optional<std::string> inflate_message(std::string_view packed, std::string_view window,
                                           std::size_t max_size);

void slide_window(std::string& window, std::string_view plain);

/// What a server and its client have agreed on.
struct DeflateTerms {
  /// From one element of Sec-WebSocket-Extensions. Nothing if it is another extension, is
  /// malformed, or asks of this end for a window below 32 KiB.
  static std::optional<DeflateTerms> parse(std::string_view element, bool is_server);

  bool peer_keeps_context = true;
  bool names_own_window = false;
};

}  // namespace gyre::http
