#include "reflect/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>

#include <gyre/core/error.hpp>

#include "reflect/json_string.hpp"
#include "reflect/toml.hpp"
#include "reflect/wording.hpp"

namespace gyre::reflect {
namespace {

constexpr std::size_t longest_path = 1024;

std::filesystem::path absolute(const std::string& path) {
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path.empty() ? "." : path, error);
  if (error) {
    throw system_failure("cannot find the working directory", error.value());
  }
  return whole;
}

void inherit(const Setting& source, Setting& setting) {
  setting.origin = source.origin;
  setting.is_confidential = source.is_confidential;
  setting.folder = source.folder;
  for (Setting& child : setting.children) {
    inherit(source, child);
  }
}

/// Gives `setting` a value whose meaning waits for the type of its field.
void assign_untyped(Setting& setting, std::string text) {
  if (!is_utf8(text)) {
    fail_at(setting.origin, "the value is not text in UTF-8");
  }
  Setting value = parse_toml_structure(text).value_or(Setting{.form = Form::string});
  inherit(setting, value);
  value.name = std::move(setting.name);
  value.text = std::move(text);
  value.is_untyped = true;
  setting = std::move(value);
}

void apply_override(Setting& root, const Override& given) {
  const std::string_view assignment = given.assignment;
  const std::size_t equals = assignment.find('=');
  const std::string_view key = assignment.substr(0, equals);
  // With no "=", the value is somewhere in the key, and may be a secret.
  const std::string origin =
      equals == assignment.npos ? "--set" : "--set " + excerpt(key, longest_path);
  const KeyPath parts = split_key(key);
  if (equals == assignment.npos || parts.empty() || !is_utf8(key) ||
      std::ranges::any_of(parts, &std::string::empty)) {
    fail_at(origin, "expected KEY=VALUE, such as workers=2 or log.level=debug");
  }
  Setting* setting = &root;
  for (const std::string& part : parts) {
    if (setting->form != Form::object) {
      fail_at(origin, fmt::format("{} is not a table; set it as a whole", quote(setting->name)));
    }
    setting->is_untyped = false;
    const auto child = std::ranges::find(setting->children, part, &Setting::name);
    setting = child != setting->children.end()
                  ? &*child
                  : &setting->children.emplace_back(Setting{.name = part, .origin = origin});
  }
  setting->origin = origin;
  setting->folder = absolute(given.folder);
  assign_untyped(*setting, std::string(assignment.substr(equals + 1)));
}

/// The inside of `{ env = "NAME" }` or `{ file = "path" }`, or null.
const Setting* as_reference(const Setting& setting) {
  if (!setting.is_inline || setting.children.size() != 1) {
    return nullptr;
  }
  const Setting& only = setting.children.front();
  const bool is_reference = only.name == "env" || only.name == "file";
  return is_reference && only.form == Form::string ? &only : nullptr;
}

std::string follow(const Setting& reference, const Settings& settings) {
  if (reference.name == "env") {
    const char* value = std::getenv(reference.text.c_str());
    if (value == nullptr) {
      fail_at(reference.origin,
              fmt::format("the environment variable {} is not set; set it, or give a value here",
                          quote(reference.text)));
    }
    return value;
  }
  const std::string path = settings.resolve(reference.text, reference.folder);
  std::string text = read_file(
      path, fmt::format("{}: cannot read \"{}\"", reference.origin, excerpt(path, longest_path)));
  if (text.ends_with('\n')) {
    text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
  }
  return text;
}

void resolve_references(Setting& setting, const Settings& settings) {
  if (const Setting* reference = as_reference(setting)) {
    setting.is_confidential = true;
    assign_untyped(setting, follow(*reference, settings));
    return;
  }
  for (Setting& child : setting.children) {
    resolve_references(child, settings);
  }
}

}  // namespace

const Setting* Setting::find(std::string_view key) const {
  const auto child = std::ranges::find(children, key, &Setting::name);
  return form == Form::object && child != children.end() ? &*child : nullptr;
}

std::string Settings::resolve(const std::string& path, const std::string& own_folder) const {
  if (path.empty() || path.starts_with('/')) {
    return path;
  }
  const std::filesystem::path base = own_folder.empty() ? folder : own_folder;
  return (base / path).lexically_normal();
}

KeyPath split_key(std::string_view dotted) {
  KeyPath parts(dotted.empty() ? 0 : 1);
  bool is_quoted = false;
  for (const char letter : dotted) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter == '.' && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

Settings build_settings(std::string_view text, const std::string& path,
                        std::span<const Override> overrides) {
  Settings settings{.root = parse_toml(text, excerpt(path, longest_path)),
                    .folder = absolute(path).parent_path()};
  apply_overrides(settings, overrides);
  return settings;
}

void apply_overrides(Settings& settings, std::span<const Override> overrides) {
  for (const Override& given : overrides) {
    apply_override(settings.root, given);
  }
}

void resolve_references(Settings& settings) {
  resolve_references(settings.root, settings);
}

std::string read_file(const std::string& path, std::string_view context) {
  constexpr std::size_t largest = std::size_t{16} * 1024 * 1024;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  std::string text;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    char block[4096];
    text.append(block, std::fread(block, 1, sizeof(block), file.get()));
    if (text.size() > largest) {
      fail_at(context, "it is larger than 16 MiB; check the path");
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail_at(context, std::generic_category().message(errno) + "; check the path");
  }
  return text;
}

void fail_at(std::string_view origin, std::string_view problem, std::string field) {
  throw Error(Code::invalid_argument, fmt::format("{}: {}", origin, problem), std::move(field));
}

}  // namespace gyre::reflect
