// What only some requests have. It is made on first use, so that the others do not pay for it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <gyre/core/erased.hpp>
#include <gyre/core/pool.hpp>

#include "http/response_encoder.hpp"

namespace gyre::http {

struct Extras : pool::Allocated {
  /// Throws if the header is malformed, or too late.
  void add_header(std::string_view name, std::string_view value);
  void remove_header(std::string_view name);

  /// The head with `headers` added, valid as long as this object. The reply then counts as begun.
  ReplyHead begin_reply(const ReplyHead& head);
  bool has_replied() const { return status != 0; }

  std::vector<Header> headers;
  /// What the guards have yielded, by the address of its type's name.
  std::vector<std::pair<const std::string_view*, Erased>> guarded;
  std::string request_id;
  /// Whether the route's Cors names the request's origin.
  bool is_origin_allowed = false;
  int status = 0;
};

}  // namespace gyre::http
