// A new folder that is removed, with all that is in it, at the end of its scope.
#pragma once

#include <filesystem>
#include <string>

namespace gyre::testing {

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name = "") const { return path_ / name; }

  /// Creates the folders on the way. Returns the file's path.
  std::string write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

/// Empty if the file cannot be read.
std::string read_file(const std::string& path);

}  // namespace gyre::testing
