// Writes the head of a client's request.
#pragma once

#include <span>

#include <gyre/core/buffer.hpp>
#include <gyre/http/client.hpp>

#include "http/location.hpp"

namespace gyre::http {

/// A request on its way, which redirects change.
struct Errand {
  ClientRequest request;
  Location location;
  /// Those of the settings. They go unless the request has one of the same name.
  std::span<const Header> standing_headers;
  /// The protocol to ask for, if any.
  std::string_view upgrade = {};
  /// Whether the reply is read piece by piece, and so may have any size.
  bool is_streamed = false;
};

/// Both throw if the user's text would corrupt the framing, or forge a header.
void check_request_headers(std::span<const Header> headers);
void check_request(const Errand& errand);

void write_request_head(Buffer& out, const Errand& errand);

bool has_header(std::span<const Header> headers, std::string_view name);

}  // namespace gyre::http
