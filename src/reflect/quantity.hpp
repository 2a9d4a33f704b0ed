// The text of durations and sizes: a number and a unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

enum class Parsed : std::uint8_t { ok, malformed, no_unit, too_fine, out_of_range };

Parsed parse_duration(const Type& type, void* value, std::string_view text);
Parsed parse_byte_size(std::uint64_t& bytes, std::string_view text);

/// Gives nothing for a floating count that is not finite.
std::optional<std::string> format_duration(const Type& type, const void* value);

}  // namespace gyre::reflect
