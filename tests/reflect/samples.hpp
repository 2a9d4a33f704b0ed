// Types and checks that several of this folder's tests use.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre::reflect::samples {

enum class Colour { red, green, blue };

struct Item {
  std::string name;
  double price;
  int count = 1;

  bool operator==(const Item&) const = default;
};

struct Tree {
  std::vector<Tree> branches;

  bool operator==(const Tree&) const = default;
};

struct Pool {
  using IsHandle = void;
  void* inside = nullptr;
};

class Endpoint {
 public:
  Endpoint() = default;
  std::string save() const { return text_; }
  static Endpoint load(std::string text) {
    if (!text.contains(':')) {
      throw Error(Code::invalid_argument, text + " has no port");
    }
    Endpoint endpoint;
    endpoint.text_ = std::move(text);
    return endpoint;
  }

 private:
  std::string text_;
};

/// What `action` throws. The test fails if it throws nothing.
Error error_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {Code::internal, ""};
}

}  // namespace gyre::reflect::samples
