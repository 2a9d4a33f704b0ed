// Names and values that travel beside a call's messages. A value is printable ASCII, unless its
// name ends in "-bin": then it is any bytes, which Gyre encodes and decodes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::grpc {

struct Metadatum {
  std::string name;
  std::string value;
};

struct Metadata : std::vector<Metadatum> {
  using std::vector<Metadatum>::vector;

  /// The first of that name, in any letter case.
  std::optional<std::string> find(std::string_view name) const;
};

}  // namespace gyre::grpc
