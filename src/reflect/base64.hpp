// Base64 (RFC 4648).
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gyre::reflect {

std::string encode_base64(std::string_view bytes);

/// Takes either alphabet, with or without padding.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace gyre::reflect
