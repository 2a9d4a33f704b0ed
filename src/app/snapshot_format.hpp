// Format 1 of a Snapshot's file, which docs/snapshots.md describes.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gyre::snapshot {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t alignment = 64;
inline constexpr std::uint32_t empty_slot = UINT32_MAX;

struct Header {
  std::array<char, 8> magic{'G', 'Y', 'R', 'E', 'S', 'N', 'A', 'P'};
  std::uint64_t format = 1;
  std::uint64_t size = 0;
  /// Where the directory starts. It runs to the end.
  std::uint64_t directory = 0;
  /// Of all that follows the header.
  std::uint64_t checksum = 0;
  std::array<std::uint64_t, 3> unused{};

  bool operator==(const Header&) const = default;
};
static_assert(sizeof(Header) == alignment);

/// The directory is a JSON object of these, by name.
struct Part {
  std::string layout;
  std::uint64_t value_size;
  std::uint64_t offset;
  std::uint64_t rows;
  std::uint64_t columns;
};

/// Blocks. Throws if the file is missing, is not a Snapshot in this format, or is cut short.
Header read_header(const std::string& path);
std::string id_of(const Header& header);
/// Where the search for an id begins, among `count` slots.
std::size_t first_slot(std::string_view id, std::size_t count);

}  // namespace gyre::snapshot
