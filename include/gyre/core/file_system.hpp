// Whole files and folders, by path. Each call is one job on the loop's blocking pool, and throws a
// FileError if it fails. A cancelled call throws at once; if it had started, it may take effect.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gyre/core/file.hpp>

namespace gyre {

enum class FileKind { file, folder, other };

struct FileStatus {
  FileKind kind = FileKind::other;
  std::uint64_t size = 0;
  unsigned permissions = 0;
  std::chrono::system_clock::time_point modified;
};

/// Fails with EFBIG if the file has more than `limit` bytes.
Step<std::string> read_file(std::string path, std::size_t limit = std::size_t{64} << 20);

/// Replaces the file in one stroke, and returns when it is on the disk. A reader, a crash or a
/// cancellation finds all of the old contents or all of the new. Permissions are kept. A symbolic
/// link is replaced, not followed.
Step<> write_file(std::string path, std::string bytes);

/// Creates the file if need be. It does not sync.
Step<> append_file(std::string path, std::string bytes);

/// Nothing if the path is absent. It follows symbolic links.
Step<std::optional<FileStatus>> stat_file(std::string path);

/// The names in a folder, sorted, without "." and "..". Fails with EFBIG beyond `limit` names.
Step<std::vector<std::string>> list_folder(std::string path, std::size_t limit = 1'000'000);

/// Creates the folder and any that are missing above it. It may exist already.
Step<> create_folders(std::string path);

/// Moves a file or folder within one file system, replacing a file at `to`.
Step<> rename_file(std::string from, std::string to);

/// Removes a file, a symbolic link or an empty folder. False if the path was absent.
Step<bool> remove_file(std::string path);

}  // namespace gyre
