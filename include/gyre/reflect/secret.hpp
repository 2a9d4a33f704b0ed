// A password or a key. It is read like a string, but no error quotes it and writing it as JSON
// fails, so it leaves the process only through a call to `reveal`.
#pragma once

#include <string>
#include <utility>

namespace gyre {

class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}

  const std::string& reveal() const { return text_; }

 private:
  std::string text_;
};

}  // namespace gyre
