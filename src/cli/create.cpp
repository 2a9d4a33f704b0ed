// `gyre new`.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <gyre/core/error.hpp>

#include "cli/commands.hpp"
#include "cli/project_files.hpp"

namespace gyre::cli {
namespace {

namespace fs = std::filesystem;

std::string with_name(std::string_view text, const std::string& name) {
  constexpr std::string_view mark = "%NAME%";
  std::string filled(text);
  for (std::size_t at = 0; (at = filled.find(mark, at)) != std::string::npos;) {
    filled.replace(at, mark.size(), name);
  }
  return filled;
}

// It becomes the name of a file and of a CMake target.
void check_name(const std::string& name) {
  constexpr std::array reserved{"all", "clean", "gyre", "help", "install", "test"};
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, is_plain)) {
    throw Error(Code::invalid_argument,
                R"(a project's name has only letters, digits, "_" and "-")");
  }
  if (std::ranges::find(reserved, name) != reserved.end()) {
    throw Error(Code::invalid_argument,
                fmt::format(R"(the name "{}" is the build's own; choose another)", name));
  }
}

}  // namespace

int create(const Options& options) {
  const fs::path folder = (fs::absolute(options.project).lexically_normal() / "").parent_path();
  const std::string name = folder.filename();
  check_name(name);
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw Error(Code::conflict,
                fmt::format("{} exists already; choose another name", options.project));
  }
  fs::create_directories(folder);
  for (const auto& [file, text] : project_files) {
    const fs::path path = folder / with_name(file, name);
    if (!(std::ofstream(path) << with_name(text, name)).flush()) {
      throw system_failure("cannot write " + path.native(), errno);
    }
  }
  fmt::print(
      "Made {0}. Next:\n\n"
      "  cd {0}\n"
      "  gyre dev                        # builds, serves, and swaps in each edit\n"
      "  curl localhost:8080/hello/you\n"
      "  ctest --test-dir build\n\n"
      "While it runs, its console is at http://localhost:8081.\n",
      options.project);
  return EXIT_SUCCESS;
}

}  // namespace gyre::cli
