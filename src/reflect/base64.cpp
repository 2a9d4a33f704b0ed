#include "reflect/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <climits>

#include <gyre/core/error.hpp>

namespace gyre::reflect {
namespace {

template <class Convert>
int convert_block(Convert convert, std::string_view from, std::string& to) {
  if (from.size() > INT_MAX / 2) {
    throw Error(Code::too_large, "base64 is for 1 GiB at most");
  }
  return convert(reinterpret_cast<unsigned char*>(to.data()),
                 reinterpret_cast<const unsigned char*>(from.data()),
                 static_cast<int>(from.size()));
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  convert_block(EVP_EncodeBlock, bytes, text);
  return text;
}

// OpenSSL takes only the first alphabet, in whole groups, and reads a "=" anywhere as zero bits.
std::optional<std::string> decode_base64(std::string_view text) {
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) {
    text.remove_suffix(1);
  }
  if (text.size() % 4 == 1 || text.contains('=')) {
    return std::nullopt;
  }
  std::string whole(text);
  std::ranges::replace(whole, '-', '+');
  std::ranges::replace(whole, '_', '/');
  whole.resize((whole.size() + 3) / 4 * 4, '=');
  std::string bytes(whole.size() / 4 * 3, '\0');
  if (convert_block(EVP_DecodeBlock, whole, bytes) != static_cast<int>(bytes.size())) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace gyre::reflect
