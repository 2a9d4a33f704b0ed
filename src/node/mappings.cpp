#include "node/mappings.hpp"

#include <sys/stat.h>

#include <gyre/core/offload.hpp>

#include "core/blocking_file.hpp"

namespace gyre::node {
namespace {

using SharedFile = std::shared_ptr<const snapshot::File>;

SharedFile map_file(const std::string& path) {
  return std::make_shared<const snapshot::File>(path);
}

Step<> release(SharedFile file) {
  try {
    co_await offload_blocking([](SharedFile last) { last.reset(); }, std::move(file));
  } catch (const Error&) {
    // Ignored: with the pool full, it has gone on the loop instead.
  }
}

}  // namespace

Mappings::Identity Mappings::identify(const std::string& path) {
  struct stat status{};
  check_file_call(stat(checked_path(path), &status), "open", path);
  return {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

SharedFile Mappings::open(const std::string& path) {
  const Identity identity = identify(path);
  const auto found = files_.find(identity);
  return found != files_.end() ? found->second
                               : files_.emplace(identity, map_file(path)).first->second;
}

Step<SharedFile> Mappings::page_in(std::string path) {
  const Identity identity = identify(path);
  if (!files_.contains(identity)) {
    files_.emplace(identity, co_await offload_blocking(map_file, path));
  }
  co_return files_.at(identity);
}

void Mappings::collect() {
  for (auto each = files_.begin(); each != files_.end();) {
    if (each->second.use_count() == 1) {
      releasing_.adopt(release(std::move(each->second)));
      each = files_.erase(each);
    } else {
      ++each;
    }
  }
}

}  // namespace gyre::node
