// Whole messages in zstd and gzip. Inflating stops soon after `max_size`, and returns what it has,
// so a result that is longer than that is incomplete. Damaged input throws `invalid_argument`.
#pragma once

#include <string>
#include <string_view>

namespace gyre::net {

std::string zstd_deflate(std::string_view plain);
std::string zstd_inflate(std::string_view packed, std::size_t max_size);

std::string gzip_deflate(std::string_view plain);
std::string gzip_inflate(std::string_view packed, std::size_t max_size);

}  // namespace gyre::net
