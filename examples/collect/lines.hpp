// The lines of a file as people save it: with any line ends, blank lines, or a byte-order mark.
#pragma once

#include <optional>
#include <string_view>

namespace collect {

/// Throws `unsupported_format` if the start of a file shows that it is not UTF-8.
std::string_view skip_mark(std::string_view start);

class Lines {
 public:
  /// Takes the next line that is not blank off the front of `rest`, and trims it. Unless
  /// `is_whole`, it leaves a last line that may go on.
  std::optional<std::string_view> next(std::string_view& rest, bool is_whole = true);
  /// That of the line that was last given, from 1.
  std::size_t number() const { return number_; }

 private:
  std::size_t number_ = 0;
};

}  // namespace collect
