#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

#include <gyre/core/file_system.hpp>
#include <gyre/core/offload.hpp>

#include "core/blocking_file.hpp"

namespace gyre {
namespace {

// Like check_file_call, but an absent path gives false.
bool check_unless_absent(int result, std::string_view action, const std::string& path) {
  if (result >= 0) {
    return true;
  }
  if (FileError error(action, path, errno); !error.is_absent()) {
    throw std::move(error);
  }
  return false;
}

FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) {
    return FileKind::file;
  }
  return S_ISDIR(mode) ? FileKind::folder : FileKind::other;
}

std::optional<FileStatus> examine(const std::string& path) {
  struct stat status{};
  if (!check_unless_absent(::stat(checked_path(path), &status), "examine", path)) {
    return std::nullopt;
  }
  const auto modified = std::chrono::seconds(status.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return FileStatus{.kind = kind_of(status.st_mode),
                    .size = static_cast<std::uint64_t>(status.st_size),
                    .permissions = status.st_mode & ALLPERMS,
                    .modified = std::chrono::system_clock::time_point(modified)};
}

std::string read_whole(const std::string& path, std::size_t limit) {
  const BlockingFile file(path, FileMode::read);
  if (file.size() <= limit) {
    std::string bytes = file.read(limit);
    if (bytes.size() < limit || file.read(1).empty()) {
      return bytes;
    }
  }
  throw FileError(fmt::format("read more than the limit of {} bytes from", limit), path, EFBIG);
}

// The bytes reach the disk before the name does, and the name lasts only once its folder has been
// synced too (fsync(2)).
void replace_by_draft(const std::string& path, std::string_view bytes,
                      const std::optional<FileStatus>& old) {
  const std::size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "./" : path.substr(0, slash + 1);
  std::random_device random;
  const std::string draft_path = fmt::format("{}.gyre-{:08x}{:08x}", folder, random(), random());
  BlockingFile draft(draft_path, FileMode::create_new, old ? 0600 : 0666);
  try {
    draft.write(bytes);
    if (old) {
      draft.set_permissions(old->permissions & ACCESSPERMS);
    }
    draft.sync();
    draft.close();
    if (offload_cancelled()) {
      throw FileError("write", path, ECANCELED);
    }
    check_file_call(::rename(draft_path.c_str(), path.c_str()), "write", path);
  } catch (...) {
    ::unlink(draft_path.c_str());
    throw;
  }
  BlockingFile(folder, FileMode::read).sync();
}

void replace(const std::string& path, std::string_view bytes) {
  const std::optional<FileStatus> old = examine(path);
  if (old && old->kind != FileKind::file) {
    throw FileError("replace what is not a regular file at", path,
                    old->kind == FileKind::folder ? EISDIR : EINVAL);
  }
  try {
    replace_by_draft(path, bytes, old);
  } catch (const FileError& error) {
    // The draft's name would mean nothing to the caller.
    throw FileError("write", path, error.error_number());
  }
}

std::vector<std::string> list(const std::string& path, std::size_t limit) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(checked_path(path), error), end;
       !error && entry != end; entry.increment(error)) {
    if (names.size() == limit) {
      throw FileError(fmt::format("list more than the limit of {} names in", limit), path, EFBIG);
    }
    names.push_back(entry->path().filename());
  }
  if (error) {
    throw FileError("list", path, error.value());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Step<std::string> read_file(std::string path, std::size_t limit) {
  return offload_blocking(read_whole, std::move(path), limit);
}

// Here and in `append_file` the bytes are freed on the pool, since that can take milliseconds.
Step<> write_file(std::string path, std::string bytes) {
  return offload_blocking([path = std::move(path), bytes = std::move(bytes)]() mutable {
    replace(path, std::exchange(bytes, {}));
  });
}

Step<> append_file(std::string path, std::string bytes) {
  return offload_blocking([path = std::move(path), bytes = std::move(bytes)]() mutable {
    BlockingFile file(path, FileMode::append);
    file.write(std::exchange(bytes, {}));
    file.close();
  });
}

Step<std::optional<FileStatus>> stat_file(std::string path) {
  return offload_blocking(examine, std::move(path));
}

Step<std::vector<std::string>> list_folder(std::string path, std::size_t limit) {
  return offload_blocking(list, std::move(path), limit);
}

Step<> create_folders(std::string path) {
  return offload_blocking([path = std::move(path)] {
    std::error_code error;
    std::filesystem::create_directories(checked_path(path), error);
    if (error) {
      throw FileError("create the folder", path, error.value());
    }
  });
}

Step<> rename_file(std::string from, std::string to) {
  return offload_blocking([from = std::move(from), to = std::move(to)] {
    const std::string action = fmt::format("rename \"{}\" to", checked_path(from));
    check_file_call(::rename(from.c_str(), checked_path(to)), action, to);
  });
}

Step<bool> remove_file(std::string path) {
  return offload_blocking([path = std::move(path)] {
    return check_unless_absent(std::remove(checked_path(path)), "remove", path);
  });
}

}  // namespace gyre
