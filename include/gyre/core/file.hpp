// An open file, whose operations run on the loop's blocking pool: one at a time, in the order in
// which they are awaited.
//
// A cancelled operation throws at once. If it had started, it may take effect in whole or in part,
// and move the position; the next operation waits for it. A File may be destroyed at any time: its
// descriptor stays open until the operations that it was given have ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <gyre/core/error.hpp>
#include <gyre/core/shared.hpp>
#include <gyre/core/step.hpp>

namespace gyre {

/// Names the path and the cause. Its code is `internal`, so a client is never shown either.
class [[gnu::visibility("default")]] FileError : public Error {
 public:
  FileError(std::string_view action, std::string_view path, int error_number);

  /// The errno.
  int error_number() const { return error_number_; }
  /// Whether the file, or a folder on the way to it, does not exist.
  bool is_absent() const;

 private:
  int error_number_;
};

enum class FileMode {
  read,        ///< The file must exist.
  write,       ///< Creates the file, or empties it.
  append,      ///< Creates the file if need be. Every write goes to the end, whatever its offset.
  update,      ///< Reads and writes. Creates the file if need be, and keeps what is in it.
  create_new,  ///< Reads and writes. The file must not exist.
};

class File {
 public:
  /// A new file gets `permissions`, less the umask.
  static Step<File> open(std::string path, FileMode mode = FileMode::read,
                         unsigned permissions = 0666);

  File() = default;
  File(File&& other) noexcept = default;
  File& operator=(File&& other) noexcept = default;

  /// Gives fewer than `count` bytes only at the end of the file.
  Step<std::string> read(std::size_t count);
  /// Writes all of the bytes, or throws.
  Step<> write(std::string bytes);

  // These leave the position of `read` and `write` where it is.
  Step<std::string> read_at(std::uint64_t offset, std::size_t count);
  Step<> write_at(std::uint64_t offset, std::string bytes);

  Step<std::uint64_t> size();
  /// Cuts the file, or extends it with zeros.
  Step<> truncate(std::uint64_t size);
  /// Returns when what was written is on the disk.
  Step<> sync();

  /// Later operations throw. Unlike the destructor, it closes off the loop and reports a failure.
  Step<> close();

 private:
  struct State;

  detail::Shared<State> state_;
};

}  // namespace gyre
