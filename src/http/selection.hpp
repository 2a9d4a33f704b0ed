// Which of a file's bytes a request gets, by its conditions and its range (RFC 9110 13.2.2, 14.2).
#pragma once

#include <cstdint>
#include <ctime>
#include <span>
#include <string>

#include <gyre/http/request.hpp>

namespace gyre::http {

struct Representation {
  std::uint64_t size;
  /// A strong one, with its quotes.
  std::string tag;
  std::time_t modified;
};

struct Selection {
  /// 200, 206, 304, 412 or 416.
  int status;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A Range that is malformed, or has several parts, is ignored.
Selection select_bytes(const Representation& file, std::string_view method,
                       std::span<const HeaderView> headers);

}  // namespace gyre::http
