// Parses TOML into Settings. Only toml.cpp includes toml++, which is slow to compile.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reflect/setting.hpp"

namespace gyre::reflect {

/// Each origin is `file_name` and a line. Members keep the order of the file.
Setting parse_toml(std::string_view text, const std::string& file_name);

/// An array or an inline table, or nothing if `text` is not exactly one of those.
std::optional<Setting> parse_toml_structure(std::string_view text);

}  // namespace gyre::reflect
