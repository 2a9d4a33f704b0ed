#include "http/rooted_file.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include <gyre/core/file.hpp>
#include <gyre/core/offload.hpp>

namespace gyre::http {
namespace {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
Descriptor open_beneath(const Descriptor& root, const std::string& path, std::uint64_t resolve) {
  const open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
                     .mode = 0,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS | resolve};
  return Descriptor(
      static_cast<int>(syscall(SYS_openat2, root.number(), path.c_str(), &how, sizeof how)));
}

bool means_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == EXDEV || error == ELOOP ||
         error == ENAMETOOLONG || error == EACCES || error == ENXIO;
}

std::size_t read_if_resident(int file, char* room, std::uint64_t offset, std::size_t count) {
  const iovec place{room, count};
  return std::max<ssize_t>(preadv2(file, &place, 1, static_cast<off_t>(offset), RWF_NOWAIT), 0);
}

std::string read_blocking(const SharedDescriptor& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t result =
        pread(file->number(), &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (result == 0) {
      throw Error(Code::unavailable, "a file became shorter while it was being served");
    }
    done += check_system_call(static_cast<int>(result), "cannot read a file that is being served");
  }
  return bytes;
}

// cachestat(2) came with Linux 6.5, after the headers that Gyre builds with. It may be refused.
std::uint64_t count_cached_pages(int file, std::uint64_t offset, std::uint64_t count) {
  constexpr long cachestat = 451;
  const std::uint64_t range[] = {offset, count};
  std::uint64_t counts[5] = {};
  return syscall(cachestat, file, range, counts, 0) == 0 ? counts[0] : 0;
}

}  // namespace

RootedFile::RootedFile(Descriptor file) : file_(std::make_shared<Descriptor>(std::move(file))) {
  check_system_call(fstat(descriptor(), &status_), "cannot examine a file that is being served");
}

SharedDescriptor RootedFile::open_root(const std::string& path) {
  Descriptor root(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root) {
    throw FileError("open the folder", path, errno);
  }
  if (!open_beneath(root, ".", 0) && errno != EACCES) {
    throw system_failure("serving files needs openat2, of Linux 5.6", errno);
  }
  return std::make_shared<Descriptor>(std::move(root));
}

Step<std::optional<RootedFile>> RootedFile::open(SharedDescriptor root, std::string path) {
  if (Descriptor file = open_beneath(*root, path, RESOLVE_CACHED)) {
    co_return RootedFile(std::move(file));
  }
  if (means_absent(errno)) {
    co_return std::nullopt;
  }
  co_return co_await offload_blocking([root, path]() -> std::optional<RootedFile> {
    if (Descriptor file = open_beneath(*root, path, 0)) {
      return RootedFile(std::move(file));
    }
    if (!means_absent(errno)) {
      throw FileError("open", path, errno);
    }
    return std::nullopt;
  });
}

Step<Buffer> RootedFile::read(std::uint64_t offset, std::size_t count) {
  Buffer bytes;
  char* room = bytes.prepare(count);
  const std::size_t ready = read_if_resident(descriptor(), room, offset, count);
  bytes.commit(room + ready);
  if (ready < count) {
    has_been_cold_ = true;
    bytes.append(co_await offload_blocking(read_blocking, file_, offset + ready, count - ready));
  }
  co_return bytes;
}

// A page counts as cached while it is still being read ahead. So the last one is tried as well,
// and a file that was cold once is not trusted again.
bool RootedFile::is_resident(std::uint64_t offset, std::size_t count) const {
  const std::uint64_t page = getpagesize();
  const std::uint64_t last = offset + count - 1;
  char byte = 0;
  return !has_been_cold_ &&
         count_cached_pages(descriptor(), offset, count) == (last / page) - (offset / page) + 1 &&
         read_if_resident(descriptor(), &byte, last, 1) == 1;
}

}  // namespace gyre::http
