// The JSON in which a WebSocket's events, replies and posts travel; see docs/websockets.md.
#pragma once

#include <string>

#include <gyre/core/error.hpp>

#include "app/subscriber.hpp"

namespace gyre::http {

struct Envelope {
  /// Throws if it is malformed. The id is set even then, if it can be.
  void read(std::string_view json);

  std::string event;
  /// Both are JSON, or are empty.
  std::string id;
  std::string data;
};

Buffer write_answer(std::string_view id, std::string_view json);
/// Only a client's own fault is explained to it.
Buffer write_failure(std::string_view id, const Error& error);
Buffer write_delivery(const Delivery& delivery);

}  // namespace gyre::http
