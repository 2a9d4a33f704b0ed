// Reads files beneath a folder without ever waiting for the disk on the loop. Whatever the kernel
// has in memory is used at once; anything else goes to the blocking pool.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include <gyre/core/buffer.hpp>
#include <gyre/core/descriptor.hpp>
#include <gyre/core/step.hpp>

namespace gyre::http {

/// Shared with the pool's jobs, which may outlive a cancelled request.
using SharedDescriptor = std::shared_ptr<const Descriptor>;

class RootedFile {
 public:
  /// Blocks. Throws if it is no folder, or the kernel cannot confine a path to it.
  static SharedDescriptor open_root(const std::string& path);

  /// Nothing if it is absent, unreadable or outside the root, by a link or otherwise.
  static Step<std::optional<RootedFile>> open(SharedDescriptor root, std::string path);

  const struct stat& status() const { return status_; }
  int descriptor() const { return file_->number(); }

  /// Throws unless the file has all of them.
  Step<Buffer> read(std::uint64_t offset, std::size_t count);

  /// Whether those bytes are certainly in memory.
  bool is_resident(std::uint64_t offset, std::size_t count) const;

 private:
  explicit RootedFile(Descriptor file);

  SharedDescriptor file_;
  struct stat status_{};
  bool has_been_cold_ = false;
};

}  // namespace gyre::http
