// Turns addresses into functions, files and lines. `gyre symbolise` does the work, in a process of
// its own: libbacktrace never frees what it has read, and the master reads no module's bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gyre/core/step.hpp>

namespace gyre::node {

struct CodeAddress {
  std::string object;
  std::uint64_t offset;
};

/// Either text may be empty.
struct CodePlace {
  std::string function;
  std::string file;
  int line = 0;
};

/// For each address, its place and then those of the functions that it is inlined into.
using CodePlaces = std::vector<std::vector<CodePlace>>;

/// The lists are empty for what cannot be found out.
Step<CodePlaces> symbolise(std::vector<CodeAddress> addresses);

/// In hexadecimal. Empty if the file has none.
std::string build_id_of(const std::string& path);

}  // namespace gyre::node
