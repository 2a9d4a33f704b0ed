// Percent escapes in paths and queries.
#pragma once

#include <string>
#include <string_view>

namespace gyre::net {

enum class Plus { is_itself, is_space };

/// Returns `text` if there is nothing to decode, and otherwise a view of `scratch`. A "%" without
/// two hexadecimal digits stands for itself, as it does in browsers.
std::string_view percent_decode(std::string_view text, Plus plus, std::string& scratch);

}  // namespace gyre::net
