// Summaries of a stream that take bounded memory.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include <gyre/reflect/bytes.hpp>

namespace collect {

/// HyperLogLog, with 16,384 registers.
struct Distinct {
  void add(std::uint64_t hash);
  double estimate() const;

  gyre::Bytes registers;
};

/// The commonest texts. Its counts are exact until it has held `most` of them. After that it
/// forgets the rarer half now and then, and counts a text only from when that was last taken in.
struct Commonest {
  static constexpr std::size_t most = 4096;

  struct Count {
    std::string text;
    std::uint64_t seen = 0;
    /// How often it may have come before that.
    std::uint64_t doubt = 0;
  };

  void add(std::string_view text);
  std::vector<std::string> top(std::size_t count) const;
  std::uint64_t count_of(const std::string& text) const;

  /// By the hash of the text.
  boost::unordered_flat_map<std::uint64_t, Count> counts;
  /// No text that is not here has come more often.
  std::uint64_t floor = 0;
};

}  // namespace collect
