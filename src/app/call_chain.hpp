// The Sessions that are kept busy by the calls that led to this one. A call to one of them could
// only wait for itself, so it fails at once. Each link is a type and a key, each behind its length.
#pragma once

#include <string>
#include <string_view>

namespace gyre {

class CallChain {
 public:
  static constexpr std::size_t max_length = 256;

  explicit CallChain(std::string_view encoded) : encoded_(encoded) {}

  std::string extended(std::string_view type, std::string_view key) const;
  bool contains(std::string_view type, std::string_view key) const;
  std::size_t length() const;

  /// `Cart["7"] -> Stock["pen"]`.
  std::string describe() const;

 private:
  template <class Visit>
  void for_each(Visit visit) const;

  std::string_view encoded_;
};

/// `Cart["7"]`, with a long key cut short.
std::string describe_session(std::string_view type, std::string_view key);

}  // namespace gyre
