// Compresses a stream to gzip or zstd piece by piece, at the fastest level.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace gyre::net {

class Deflater {
 public:
  static std::unique_ptr<Deflater> gzip();
  static std::unique_ptr<Deflater> zstd();

  virtual ~Deflater() = default;

  /// Appends to `packed` all that a reader needs to recover `plain`.
  void deflate(std::string_view plain, std::string& packed, bool is_last);

 protected:
  /// Takes bytes off the front of `plain`, and advances `room` past what it writes. False if it
  /// needs more room.
  virtual bool step(std::string_view& plain, char*& room, char* room_end, bool is_last) = 0;
};

}  // namespace gyre::net
