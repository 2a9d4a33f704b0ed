// The Snapshot files that a worker has mapped. Versions with the same file share one mapping.
// Making and ending one costs milliseconds, so a worker that is serving does both off its loop.
#pragma once

#include <sys/types.h>

#include <gyre/core/scope.hpp>

#include "app/snapshots.hpp"

namespace gyre::node {

class Mappings {
 public:
  explicit Mappings(Loop& loop) : releasing_(loop) {}

  /// Blocks, unless it is mapped already.
  std::shared_ptr<const snapshot::File> open(const std::string& path);
  /// The same, for a worker that is serving. The mapping lasts for as long as it is held.
  Step<std::shared_ptr<const snapshot::File>> page_in(std::string path);
  /// Lets go of those that nothing else holds.
  void collect();

 private:
  /// Its device, its inode and the time of its last change.
  using Identity = std::tuple<dev_t, ino_t, std::int64_t, std::int64_t>;

  static Identity identify(const std::string& path);

  std::map<Identity, std::shared_ptr<const snapshot::File>> files_;
  Scope releasing_;
};

}  // namespace gyre::node
