// The system calls on an open file, for a thread that may sleep. Each failure is a FileError.
// A long read is given up when its job is cancelled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/file.hpp>

namespace gyre {

/// The path for a system call. Throws if it has a NUL byte, at which the kernel would cut it short.
const char* checked_path(const std::string& path);

/// Throws errno, as the failure to do `action` to the path, if the result is negative.
void check_file_call(long result, std::string_view action, const std::string& path);

class BlockingFile {
 public:
  /// Without one, a transfer uses and moves the file's position.
  using Offset = std::optional<std::uint64_t>;

  BlockingFile(std::string path, FileMode mode, unsigned permissions = 0666);

  std::string read(std::size_t count, Offset offset = {}) const;
  void write(std::string_view bytes, Offset offset = {}) const;
  std::uint64_t size() const;
  void truncate(std::uint64_t size) const;
  void set_permissions(unsigned permissions) const;
  void sync() const;
  void close();

 private:
  std::string path_;
  Descriptor descriptor_;
};

}  // namespace gyre
