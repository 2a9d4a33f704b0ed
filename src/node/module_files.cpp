#include "node/module_files.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include <gyre/core/error.hpp>

namespace gyre::node {
namespace {

namespace fs = std::filesystem;

// The linker writes the table of sections last. Null if all is well.
const char* find_fault(const std::string& path) {
  std::error_code problem;
  const std::uintmax_t size = fs::file_size(path, problem);
  if (problem == std::errc::no_such_file_or_directory) {
    return "does not exist; build it, or correct the path";
  }
  std::ifstream file(path, std::ios::binary);
  if (problem || !file) {
    return "is not a file that this user can read";
  }
  Elf64_Ehdr header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return "is not a shared library; name the .so that gyre_add_module builds";
  }
  if (!file || header.e_shoff + (std::uint64_t{header.e_shnum} * header.e_shentsize) > size) {
    return "is cut short; build or copy it again";
  }
  return nullptr;
}

}  // namespace

void check_module_files(const reflect::Document& document, const NodeSettings& settings) {
  for (const Path& path : settings.modules) {
    if (const char* fault = find_fault(path.text)) {
      throw Error(Code::invalid_argument,
                  fmt::format("{}: the module {} {}", document.where("modules"), path.text, fault));
    }
  }
}

void copy_module_files(const NodeSettings& settings, const RunFolder& folder) {
  for (std::size_t index = 0; index < settings.modules.size(); ++index) {
    const std::string& original = settings.modules[index].text;
    std::error_code problem;
    fs::copy_file(original, folder.module_copy(index, original), problem);
    if (problem) {
      throw system_failure(fmt::format("cannot copy {} into {}", original, folder.path()),
                           problem.value());
    }
  }
}

}  // namespace gyre::node
