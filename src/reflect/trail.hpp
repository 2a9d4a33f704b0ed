// The path to the value being read or written. Each level adds a link on its own stack frame, so
// the path costs nothing until an error spells it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <gyre/core/error.hpp>

namespace gyre::reflect {

class Trail {
 public:
  /// The root.
  Trail() = default;

  /// The result refers to this trail and to `name`.
  Trail member(std::string_view name) const { return {this, name, no_index}; }
  Trail element(std::size_t index) const { return {this, {}, index}; }

  bool is_root() const { return parent_ == nullptr; }

  /// Such as "items[2].price".
  std::string spell() const;

  /// Throws "<path>: <problem>".
  [[noreturn]] void fail(Code code, std::string_view problem) const;

 private:
  static constexpr std::size_t no_index = -1;

  Trail(const Trail* parent, std::string_view name, std::size_t index)
      : parent_(parent), name_(name), index_(index) {}

  const Trail* parent_ = nullptr;
  std::string_view name_;
  std::size_t index_ = no_index;
};

}  // namespace gyre::reflect
