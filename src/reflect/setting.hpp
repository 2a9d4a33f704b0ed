// Settings as a tree that remembers where each value came from. It is itself plain data, which is
// how a Document is saved and restored.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/reflect/document.hpp>

#include "reflect/scalar.hpp"

namespace gyre::reflect {

struct Setting {
  const Setting* find(std::string_view key) const;

  std::string name;    ///< Empty for an element of an array.
  std::string origin;  ///< "gyre.toml:7" or "--set workers".
  Form form = Form::object;
  std::string text;  ///< A string, the digits of a number, or untyped text as it was given.
  std::vector<Setting> children;
  bool is_inline =
      false;  ///< A table in braces. `[log]` with only a `file` key is not a reference.
  bool is_untyped = false;
  bool is_confidential = false;
  std::string folder;  ///< Where its relative paths start, if not at the file's folder.
};

struct Settings {
  /// Makes a relative path absolute, from `own_folder` or, if that is empty, the file's.
  std::string resolve(const std::string& path, const std::string& own_folder) const;

  Setting root;
  std::string folder;
};

using KeyPath = std::vector<std::string>;

/// The parts of a dotted key. A part in double quotes may hold dots.
KeyPath split_key(std::string_view dotted);

/// Parses the file's text and applies the overrides.
Settings build_settings(std::string_view text, const std::string& path,
                        std::span<const Override> overrides);

void apply_overrides(Settings& settings, std::span<const Override> overrides);

/// Reads the variables and files that the settings name. It comes after the overrides, so that a
/// variable which one replaces need not be set.
void resolve_references(Settings& settings);

/// A failure is reported as "<context>: <the system's reason>".
std::string read_file(const std::string& path, std::string_view context);

/// Throws "<origin>: <problem>".
[[noreturn]] void fail_at(std::string_view origin, std::string_view problem,
                          std::string field = {});

}  // namespace gyre::reflect
