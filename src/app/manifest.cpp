#include "app/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/error.hpp>

namespace gyre {
namespace {

std::set<std::string> types_of(const Manifest& manifest) {
  std::set<std::string> types;
  for (const auto& [type, versions] : manifest.sessions) {
    types.insert(type);
  }
  return types;
}

// Only whole top-level fields are carried along by a version that does not know them.
bool survives(const std::string& path, const reflect::Shape& next) {
  return !next.contains(path.substr(0, path.find_first_of(".[?=")));
}

[[noreturn]] void refuse(const std::string& type, int version, std::string_view change) {
  throw Error(Code::conflict,
              fmt::format("the Session {0} {1}; keep the old struct as Old, and give {0} "
                          "`static constexpr int version = {2};` and `static {0} upgrade(Old old)`",
                          type, change, version + 1));
}

}  // namespace

void ShapeHistory::check(const Manifest& running, const Manifest& next) const {
  for (const auto& [type, versions] : running.sessions) {
    if (!next.sessions.contains(type) && !running.passing_states.contains(type) &&
        !next.retired_sessions.contains(type) && !saved_.type_sets.contains(types_of(next))) {
      throw Error(Code::conflict, fmt::format("the Session type {0} is gone; if that is meant, add "
                                              R"(app.retire_session("{0}"))",
                                              type));
    }
    if (next.sessions.contains(type) &&
        running.durable_sessions.contains(type) != next.durable_sessions.contains(type)) {
      throw Error(Code::conflict,
                  fmt::format("the Session {} changes between durable and in memory, which would "
                              "lose its state; give the new type another name",
                              type));
    }
  }
  for (const auto& [type, versions] : next.sessions) {
    const auto found = running.sessions.find(type);
    check_type(type, found != running.sessions.end() ? found->second : Manifest::Versions(),
               versions);
  }
}

void ShapeHistory::check_type(const std::string& type, const Manifest::Versions& running,
                              const Manifest::Versions& next) const {
  const int own = next.rbegin()->first;
  for (const auto& [each_type, version, shape] : saved_.entries) {
    if (each_type != type) {
      continue;
    }
    const auto reader = next.find(version);
    if (reader == next.end()) {
      throw Error(
          Code::conflict,
          version > own
              ? fmt::format("the Session {} has been at version {}, which code for version {} "
                            "cannot open",
                            type, version, own)
              : fmt::format("the Session {0} has no upgrade from version {1}, which Sessions may "
                            "still be in; keep that struct in the chain of `upgrade` functions",
                            type, version));
    }
    // Going back to a shape that has run before is a rollback, across which added fields survive.
    const bool is_return =
        version == own &&
        std::ranges::find(saved_.entries, Entry{type, own, reader->second}) != saved_.entries.end();
    const bool is_running = running.contains(version) && running.at(version) == shape;
    for (const auto& [path, kind] : shape) {
      const auto now = reader->second.find(path);
      const std::string where =
          version == own ? "" : fmt::format(" in its struct for version {}", version);
      if (now != reader->second.end() && now->second != kind) {
        refuse(type, version,
               fmt::format("changes {} from {} to {}{}", path, kind, now->second, where));
      }
      if (now == reader->second.end() && is_running &&
          !(is_return && survives(path, reader->second))) {
        refuse(type, version, fmt::format("no longer has {}{}", path, where));
      }
    }
  }
}

void ShapeHistory::record(const Manifest& manifest) {
  std::erase_if(saved_.entries, [&](const Entry& entry) {
    return manifest.retired_sessions.contains(entry.type) &&
           !manifest.sessions.contains(entry.type);
  });
  for (const auto& [type, versions] : manifest.sessions) {
    const Entry entry{type, versions.rbegin()->first, versions.rbegin()->second};
    if (std::ranges::find(saved_.entries, entry) == saved_.entries.end()) {
      saved_.entries.push_back(entry);
    }
  }
  saved_.type_sets.insert(types_of(manifest));
}

ShapeHistory ShapeHistory::load(Saved saved) {
  ShapeHistory history;
  history.saved_ = std::move(saved);
  return history;
}

}  // namespace gyre
