// The Sessions that are called most, from a sample of the calls.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "app/call.hpp"

namespace gyre {

struct HotKey {
  /// `Cart["7"]`.
  std::string session;
  double calls;
};

class HotKeys {
 public:
  static constexpr std::size_t most_shown = 10;

  void note(const Call& call) {
    if (--until_sample_ == 0) [[unlikely]] {
      sample(call);
    }
  }

  /// The estimates since the last time, hottest first.
  std::vector<HotKey> take();

 private:
  struct Candidate {
    std::string type;
    std::string key;
    Slot slot = 0;
    unsigned votes = 0;
  };

  void sample(const Call& call);

  unsigned until_sample_ = 1;
  std::array<Candidate, 256> candidates_;
};

}  // namespace gyre
