// Cryptographic hashes.
#pragma once

#include <string>
#include <string_view>

namespace gyre::net {

/// `algorithm` is OpenSSL's name for it, such as "SHA256".
std::string digest(const char* algorithm, std::string_view bytes);

std::string to_hex(std::string_view bytes);

}  // namespace gyre::net
