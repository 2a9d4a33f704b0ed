// One numbered version of the service: its settings, and private copies of its modules and
// Snapshots. A worker that starts gets exactly these, whatever has become of the files.
#pragma once

#include <string>
#include <vector>

#include <gyre/core/step.hpp>

#include "app/manifest.hpp"
#include "node/node_settings.hpp"
#include "node/run_folder.hpp"

namespace gyre::node {

/// Where settings come from.
struct Source {
  std::string file;
  std::vector<reflect::Override> overrides;
  /// The cluster's, which go over all the rest.
  std::vector<reflect::Override> live = {};
};

struct Release {
  /// Checks the settings, but copies nothing yet. Throws one line.
  Release(unsigned its_number, Source its_source, reflect::Document its_own);
  /// The same settings under other live ones, with no file read.
  Release with_live(unsigned its_number, std::vector<reflect::Override> live) const;

  /// From the files that the settings name, or from another release's copies. Throws one line if
  /// one is missing or is not whole.
  void copy_modules(const RunFolder& folder, const Release* from = nullptr) const;
  /// From the files, off the loop. One that `running` has already is shared with it. Throws one
  /// line.
  Step<> copy_snapshots(const RunFolder& folder, const Release* running = nullptr) const;
  void share_snapshots(const RunFolder& folder, const Release& from) const;
  void remove_copies(const RunFolder& folder) const;
  std::string module_copy(const RunFolder& folder, std::size_t index) const;

  unsigned number;
  Source source;
  /// Without the live settings, and with them.
  reflect::Document own_document;
  reflect::Document document;
  NodeSettings settings;
  /// The document, for workers.
  Descriptor saved;
  Manifest manifest;
};

/// Throws if one is missing, or is cut short, which would crash the loader.
void check_module_files(const reflect::Document& document, const NodeSettings& settings);

}  // namespace gyre::node
