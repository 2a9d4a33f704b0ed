// Reads a request's line and headers in place (RFC 9112 2 to 6). Anything that two parsers could
// read in two ways is refused.
#pragma once

#include <string_view>

#include "http/head.hpp"
#include "http/limits.hpp"

namespace gyre::http {

enum class Parsed { complete, incomplete, refused };

/// Reads no byte outside `bytes`. Sets `head` or `refusal`, as the result says.
Parsed parse_head(std::string_view bytes, const Limits& limits, Head& head, Refusal& refusal);

}  // namespace gyre::http
