#pragma once

#include <random>
#include <string>

namespace gyre::testing {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline std::string random_text(std::size_t size, std::string_view alphabet = "abcdefgh",
                               unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::string text(size, ' ');
  for (char& byte : text) {
    byte = alphabet[random() % alphabet.size()];
  }
  return text;
}

}  // namespace gyre::testing
