// A field of a partial update, which tells "leave it" (absent) from "clear it" (null).
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

namespace gyre {

template <class T>
class Patch {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming): as std::optional has it.

  /// Absent. Such a field is left out of JSON.
  Patch() = default;
  Patch(std::nullopt_t /*null*/) : is_absent_(false) {}
  template <class From = T>
    requires(!std::is_same_v<std::remove_cvref_t<From>, Patch> && std::is_convertible_v<From, T>)
  Patch(From&& value) : value_(std::in_place, std::forward<From>(value)), is_absent_(false) {}

  bool is_absent() const { return is_absent_; }
  bool is_null() const { return !is_absent_ && !value_; }
  bool has_value() const { return value_.has_value(); }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return &*value_; }

  /// Sets or clears the target, or leaves it if this is absent.
  void apply_to(std::optional<T>& target) const {
    if (!is_absent_) {
      target = value_;
    }
  }

  /// Makes it null.
  void reset() { *this = std::nullopt; }
  T& emplace(T value) {
    is_absent_ = false;
    return value_.emplace(std::move(value));
  }

 private:
  std::optional<T> value_;
  bool is_absent_ = true;
};

}  // namespace gyre
