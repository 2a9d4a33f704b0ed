// How a loop's metrics lie in memory, so that another process can read them while they are written,
// and after their writer has died.
//
// The page is 8-byte words. The first counts those in use, and grows only once a new record is
// whole. A record is a RecordHead, a text that is padded to a word, and its values as doubles.
//
//   a family   its text is its Kind, name, help and label names; its values are the number of the
//              last version to declare it, and a histogram's bounds.
//   a series   its text is its label values; its values are one number, or a histogram's sum and
//              then the count of each bucket.
//
// The parts of a text end in a zero byte. A series with too few is its family's overflow.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gyre::metrics {

inline constexpr std::size_t page_size = std::size_t{8} << 20;

struct RecordHead {
  /// The word at which a series' family starts. 0 for a family.
  std::uint32_t family;
  std::uint16_t text_size;
  std::uint16_t value_count;
};

constexpr std::size_t words_for(std::size_t bytes) {
  return (bytes + 7) / 8;
}

}  // namespace gyre::metrics
