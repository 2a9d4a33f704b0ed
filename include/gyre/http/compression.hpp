// A guard that compresses a group's replies with zstd or gzip, if the client accepts one.
#pragma once

#include <cstddef>

#include <gyre/http/request.hpp>

namespace gyre::http {

struct Compression {
  /// A shorter body is sent as it is.
  std::size_t min_size = 1024;

  void operator()(Request request) const;
};

}  // namespace gyre::http
