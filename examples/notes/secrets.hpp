// Random ids and password hashes, from OpenSSL.
#pragma once

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <span>
#include <string>

#include <gyre/core/error.hpp>
#include <gyre/reflect/secret.hpp>

inline std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) {
    text += {digits[byte / 16], digits[byte % 16]};
  }
  return text;
}

inline std::string random_id() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    throw gyre::Error(gyre::Code::internal, "OpenSSL has no random bytes");
  }
  return to_hex(bytes);
}

/// It is slow on purpose, so offload it. `cost` is a power of two, and the KiB that it takes.
inline std::string hash_password(const gyre::Secret& password, const std::string& salt, int cost) {
  constexpr std::uint64_t block_size = 8;
  constexpr std::uint64_t passes = 3;
  constexpr std::uint64_t most_memory = 1 << 30;
  const std::string_view text = password.reveal();
  std::array<unsigned char, 32> hash{};
  if (EVP_PBE_scrypt(text.data(), text.size(), reinterpret_cast<const unsigned char*>(salt.data()),
                     salt.size(), cost, block_size, passes, most_memory, hash.data(),
                     hash.size()) != 1) {
    throw gyre::Error(gyre::Code::internal, "scrypt has failed");
  }
  return to_hex(hash);
}

/// Its time does not depend on where they differ.
inline bool is_same_hash(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}
