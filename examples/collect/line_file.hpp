// The lines of a file that is imported, and what tells one from another.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <gyre/core/file.hpp>

#include "lines.hpp"

namespace collect {

class LineFile {
 public:
  explicit LineFile(gyre::File file) : file_(std::move(file)) {}

  /// False at the end.
  gyre::Step<bool> fill();
  /// Nothing once it has to be filled again.
  std::optional<std::string_view> next();
  std::size_t number() const { return lines_.number(); }

  /// Of the last line that was given.
  std::uint64_t hash = 0;
  // Of that line and all before it.
  std::uint64_t digest = 0;
  std::uint64_t count = 0;

 private:
  gyre::File file_;
  Lines lines_;
  std::string text_;
  std::string_view rest_;
  bool is_new_ = true;
  bool is_whole_ = false;
};

/// A line's id comes from its text and from how many identical lines came before it. So those are
/// separate events, and a line keeps its id when others are added, mended or cut off.
class LineIds {
 public:
  std::uint64_t next(std::uint64_t hash);

 private:
  /// By hash, in two generations. Identical lines have the same time, so they are close together.
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> older_;
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> newer_;
};

}  // namespace collect
