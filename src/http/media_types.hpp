// The Content-Type of a file, by its extension.
#pragma once

#include <string_view>

namespace gyre::http {

/// `extension` is in lower case, with no dot. An unknown one gives application/octet-stream.
std::string_view media_type_for(std::string_view extension);

}  // namespace gyre::http
