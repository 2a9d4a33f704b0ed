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
  /// Until a redirect leads to another origin.
  bool is_trusted = true;
};

/// Both throw if the user's text would corrupt the framing, or forge a header.
void check_request_headers(std::span<const Header> headers);
void check_request(const Errand& errand);

/// Its Content-Length, if it has one.
std::optional<std::uint64_t> announced_size(const ClientRequest& request);
void write_request_head(Buffer& out, const Errand& errand);

bool has_header(std::span<const Header> headers, std::string_view name);

/// Those of the running code, if it shares its trace, and the caller has not set them.
void add_trace_headers(std::vector<Header>& headers);

/// Calls `visit(name, value)` for those that do not depend on the version of HTTP.
template <class Visit>
void for_each_header(const Errand& errand, Visit visit) {
  const ClientRequest& request = errand.request;
  for (const auto& [name, value] : errand.standing_headers) {
    if (!has_header(request.headers, name)) {
      visit(std::string_view(name), std::string_view(value));
    }
  }
  for (const auto& [name, value] : request.headers) {
    visit(std::string_view(name), std::string_view(value));
  }
  if (!request.content_type.empty()) {
    visit(std::string_view("Content-Type"), std::string_view(request.content_type));
  }
}

}  // namespace gyre::http
