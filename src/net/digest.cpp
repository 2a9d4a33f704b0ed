#include "net/digest.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <gyre/core/error.hpp>

namespace gyre::net {

std::string digest(const char* algorithm, std::string_view bytes) {
  unsigned char hash[EVP_MAX_MD_SIZE];
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, algorithm, nullptr, bytes.data(), bytes.size(), hash, &size) != 1) {
    throw Error(Code::internal, fmt::format("OpenSSL does not offer {}", algorithm));
  }
  return {reinterpret_cast<const char*>(hash), size};
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

}  // namespace gyre::net
