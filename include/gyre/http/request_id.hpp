// A guard that names each request, in `Request::id`, the reply's X-Request-Id and the logs.
#pragma once

#include <gyre/http/request.hpp>

namespace gyre::http {

/// Keeps the X-Request-Id of a trusted proxy, and otherwise makes one.
struct RequestIds {
  void operator()(Request request) const;
};

}  // namespace gyre::http
