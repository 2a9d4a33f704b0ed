// The table [settings.collect].
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gyre/gyre.hpp>

namespace collect {

struct Options {
  enum class Store { embedded, jetstream };

  Store store = Store::embedded;
  /// For the query API. Without it, that answers only this machine.
  std::optional<gyre::Secret> token;
  /// The steps of each, by name.
  std::map<std::string, std::vector<std::string>> funnels;
  /// A pause that is longer than this begins a new visit.
  gyre::Duration visit_gap = std::chrono::minutes(30);
  bool udp = false;
  std::optional<gyre::Path> import;
  /// The most lines that an import reads in a second.
  std::optional<unsigned> import_rate;
};

}  // namespace collect
