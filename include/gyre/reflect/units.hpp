// Values that settings spell in a way of their own.
#pragma once

#include <cstdint>
#include <string>

namespace gyre {

/// Read from an integer, or from text such as "64KiB" or "2 GB". Written as an integer.
struct ByteSize {
  // With an initialiser here, no field of this type could be a required one.
  std::uint64_t bytes;

  friend auto operator<=>(const ByteSize&, const ByteSize&) = default;
};

/// A string, except that settings make a relative one absolute: against the folder of their file,
/// or against the working directory if it came from --set. An empty one stays empty.
struct Path {
  std::string text;

  friend bool operator==(const Path&, const Path&) = default;
};

}  // namespace gyre
