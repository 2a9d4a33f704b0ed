// The Snapshots of one version: their files, and the modules' views of them.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <gyre/app/snapshot.hpp>
#include <gyre/reflect/document.hpp>

namespace gyre {

/// By the names of their tables.
using SnapshotFiles = std::map<std::string, std::shared_ptr<const snapshot::File>, std::less<>>;

/// Runs `action`, and puts the Snapshot's place in the settings before any error.
void blaming_snapshot(const reflect::Document& document, std::string_view name,
                      const std::function<void()>& action);

class Snapshots {
 public:
  Snapshots(const reflect::Document& document, SnapshotFiles files)
      : document_(document), files_(std::move(files)) {}

  snapshot::detail::Opened open(std::string_view name, const snapshot::detail::ViewType& type);
  /// Reads every file whole, and runs each view's own checks. It blocks, and throws one line.
  void validate() const;

 private:
  const reflect::Document& document_;
  SnapshotFiles files_;
  std::map<std::pair<std::string, const snapshot::detail::ViewType*>, Erased> views_;
};

}  // namespace gyre
