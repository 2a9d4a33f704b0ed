// Inflates a stream of gzip or zstd piece by piece, so that a small input never fills memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace gyre::net {

class Inflater {
 public:
  static std::unique_ptr<Inflater> gzip();
  /// With a window of 8 MiB at most (RFC 9659).
  static std::unique_ptr<Inflater> zstd();

  virtual ~Inflater() = default;

  /// Takes bytes off the front of `packed`, and appends up to `most` to `plain`. It appends none
  /// only if it needs more input. Gives false if the input is damaged.
  [[nodiscard]] bool inflate(std::string_view& packed, std::string& plain, std::size_t most);

  /// Whether the input may end here: before or after a whole member or frame.
  bool is_at_boundary() const { return is_at_boundary_; }

 protected:
  enum class State { goes_on, at_boundary, damaged };

  /// Advances `room` past what it writes.
  virtual State step(std::string_view& packed, char*& room, char* room_end) = 0;

 private:
  bool is_at_boundary_ = true;
};

}  // namespace gyre::net
