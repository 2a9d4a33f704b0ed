// Any bytes, where a std::string has to be UTF-8. JSON and text spell them in base64.
#pragma once

#include <string>

namespace gyre {

struct Bytes {
  std::string data;

  friend bool operator==(const Bytes&, const Bytes&) = default;
};

}  // namespace gyre
