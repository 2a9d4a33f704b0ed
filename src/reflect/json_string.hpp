// UTF-8 and the escaping of JSON strings (RFC 8259, section 7).
#pragma once

#include <cstddef>
#include <string_view>

#include <gyre/core/buffer.hpp>

namespace gyre::reflect {

bool is_utf8(std::string_view text);

/// At most the first `count` bytes, without splitting a character.
std::string_view whole_characters(std::string_view text, std::size_t count);

/// Appends `text` in quotes. Gives false, having written a part, if it is not valid UTF-8.
[[nodiscard]] bool write_json_string(std::string_view text, Buffer& out);

}  // namespace gyre::reflect
