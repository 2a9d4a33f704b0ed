#include "core/blocking_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <gyre/core/offload.hpp>

namespace gyre {
namespace {

// How much is read between two looks at the job's cancellation.
constexpr std::size_t largest_piece = std::size_t{1} << 20;
constexpr std::size_t smallest_piece = 4096;

int flags_for(FileMode mode) {
  switch (mode) {
    case FileMode::write:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case FileMode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case FileMode::update:
      return O_RDWR | O_CREAT;
    case FileMode::create_new:
      return O_RDWR | O_CREAT | O_EXCL;
    case FileMode::read:
      break;
  }
  return O_RDONLY;
}

}  // namespace

const char* checked_path(const std::string& path) {
  if (const std::size_t end = path.find('\0'); end != std::string::npos) {
    throw FileError("use a path with a NUL byte after", path.substr(0, end), EINVAL);
  }
  return path.c_str();
}

void check_file_call(long result, std::string_view action, const std::string& path) {
  if (result < 0) {
    throw FileError(action, path, errno);
  }
}

// O_NONBLOCK does not affect a regular file (open(2)), and keeps a FIFO or a terminal from holding
// a thread for ever.
BlockingFile::BlockingFile(std::string path, FileMode mode, unsigned permissions)
    : path_(std::move(path)),
      descriptor_(::open(checked_path(path_), flags_for(mode) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
                         permissions)) {
  check_file_call(descriptor_.number(), "open", path_);
}

std::string BlockingFile::read(std::size_t count, Offset offset) const {
  // The size is only a hint: a file may grow, and those in /proc claim to be empty.
  std::string bytes;
  bytes.reserve(count <= smallest_piece ? count : std::min(count, size() + smallest_piece));
  while (bytes.size() < count) {
    if (offload_cancelled()) {
      throw FileError("read", path_, ECANCELED);
    }
    const std::size_t done = bytes.size();
    const std::size_t spare = bytes.capacity() > done ? bytes.capacity() - done : done;
    const std::size_t piece = std::min({count - done, spare, largest_piece});
    bytes.resize(done + piece);
    const ssize_t result = offset ? ::pread(descriptor_.number(), &bytes[done], piece,
                                            static_cast<off_t>(*offset + done))
                                  : ::read(descriptor_.number(), &bytes[done], piece);
    check_file_call(result, "read", path_);
    bytes.resize(done + result);
    if (result == 0) {
      break;
    }
  }
  return bytes;
}

// One call takes it all, so that appends from several writers do not interleave.
void BlockingFile::write(std::string_view bytes, Offset offset) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const std::string_view rest = bytes.substr(done);
    const ssize_t result = offset ? ::pwrite(descriptor_.number(), rest.data(), rest.size(),
                                             static_cast<off_t>(*offset + done))
                                  : ::write(descriptor_.number(), rest.data(), rest.size());
    check_file_call(result, "write", path_);
    done += result;
  }
}

std::uint64_t BlockingFile::size() const {
  struct stat status{};
  check_file_call(::fstat(descriptor_.number(), &status), "examine", path_);
  return status.st_size;
}

void BlockingFile::truncate(std::uint64_t size) const {
  check_file_call(::ftruncate(descriptor_.number(), static_cast<off_t>(size)), "truncate", path_);
}

void BlockingFile::set_permissions(unsigned permissions) const {
  check_file_call(::fchmod(descriptor_.number(), permissions), "set the permissions of", path_);
}

void BlockingFile::sync() const {
  check_file_call(::fsync(descriptor_.number()), "sync", path_);
}

void BlockingFile::close() {
  if (descriptor_) {
    check_file_call(::close(descriptor_.release()), "close", path_);
  }
}

}  // namespace gyre
