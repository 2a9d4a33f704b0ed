#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include <gyre/reflect/document.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/reader.hpp"
#include "reflect/setting.hpp"
#include "reflect/wording.hpp"

namespace gyre::reflect {
namespace {

std::string join(const KeyPath& path) {
  return fmt::format("{}", fmt::join(path, "."));
}

std::string read_settings_file(const std::string& path) {
  return read_file(path, path + ": cannot read the settings");
}

const Setting* find(const Setting& root, std::string_view dotted_key) {
  const Setting* setting = &root;
  for (const std::string& part : split_key(dotted_key)) {
    setting = setting != nullptr ? setting->find(part) : nullptr;
  }
  return setting;
}

// Everything inside an array counts towards the array's own key.
template <class ValueOf>
void flatten(const Setting& setting, const std::string& key, const ValueOf& value_of,
             bool is_in_array = false) {
  if (setting.form != Form::object && setting.form != Form::array) {
    value_of(key) += fmt::format("{}={}:{};", is_in_array ? setting.name : "", setting.text.size(),
                                 setting.text);
  }
  is_in_array = is_in_array || setting.form == Form::array;
  for (const Setting& child : setting.children) {
    flatten(child, is_in_array ? key : key + (key.empty() ? "" : ".") + child.name, value_of,
            is_in_array);
  }
}

void anchor(Setting& setting, const std::string& folder) {
  setting.folder = setting.folder.empty() ? folder : setting.folder;
  for (Setting& child : setting.children) {
    anchor(child, folder);
  }
}

bool is_prefix(const KeyPath& prefix, const KeyPath& path) {
  return std::ranges::mismatch(prefix, path).in1 == prefix.end();
}

bool any_confidential(const Setting& setting) {
  return setting.is_confidential || std::ranges::any_of(setting.children, any_confidential);
}

class SettingSource : public BasicSource {
 public:
  SettingSource(const Settings& settings, const Setting& setting)
      : settings_(settings), setting_(setting) {}

  Input input() const {
    Input input{.form = setting_.form,
                .is_untyped = setting_.is_untyped,
                .is_confidential = setting_.is_confidential,
                .text = setting_.text};
    if (input.form == Form::floating) {
      std::from_chars(input.text.begin(), input.text.end(), input.floating);
    } else if (input.form == Form::integer || input.form == Form::boolean) {
      std::int64_t integer = 0;
      std::from_chars(input.text.begin(), input.text.end(), integer);
      input.integer = integer;
    }
    return input;
  }

  void each_element(const auto& visit) const {
    for (const Setting& child : setting_.children) {
      visit(SettingSource(settings_, child));
    }
  }

  void each_member(const auto& visit) const {
    each_element([&](const SettingSource& child) { visit(child.setting_.name, child); });
  }

  bool holds_confidential() const { return any_confidential(setting_); }

  void on_unknown(const Type& record, const Trail& trail) const {
    if (trail.is_root() && setting_.form == Form::object) {
      return;
    }
    if (setting_.is_confidential && !trail.is_root() && !setting_.is_untyped) {
      fail(trail, "has an unknown key; remove it");
    }
    std::vector<std::string> names;
    for (const Field& field : record.fields()) {
      names.emplace_back(field.name);
    }
    std::string advice = suggest(setting_.name, names);
    if (advice.empty()) {
      advice = names.empty() ? "remove it" : fmt::format("the keys are {}", fmt::join(names, ", "));
    }
    const std::string table = trail.is_root() ? "" : fmt::format(" in [{}]", trail.spell());
    fail_at(setting_.origin,
            fmt::format("unknown key {}{}; {}", quote(setting_.name), table, advice),
            trail.member(setting_.name).spell());
  }

  void on_path(Path& path) const { path.text = settings_.resolve(path.text, setting_.folder); }

  [[noreturn]] void fail(const Trail& trail, std::string_view problem) const {
    const std::string key = trail.spell();
    fail_at(setting_.origin, key.empty() ? problem : fmt::format("{}: {}", key, problem), key);
  }

  [[noreturn]] void fail_missing(const Trail& trail) const {
    const std::string key = trail.spell();
    fail_at(setting_.origin, fmt::format("the key \"{}\" is required; add it", key), key);
  }

 private:
  const Settings& settings_;
  const Setting& setting_;
};

/// Follows `path` down from `setting`, and reads what is there.
void read_table(const Settings& settings, const Setting& setting, std::span<const std::string> path,
                const Trail& trail, const Type& type, void* object) {
  const SettingSource source(settings, setting);
  if (path.empty()) {
    read_value(type, object, source, trail);
    return;
  }
  expect_form(Form::object, source, trail);
  const Setting absent{.origin = settings.root.origin};
  const Setting* child = setting.find(path.front());
  read_table(settings, child != nullptr ? *child : absent, path.subspan(1),
             trail.member(path.front()), type, object);
}

/// Paths that were read are absolute already, so this changes only defaults.
void resolve_default_paths(const Settings& settings, const Type& type, void* value) {
  if (type.kind == Kind::path) {
    std::string& text = static_cast<Path*>(value)->text;
    text = settings.resolve(text, {});
  } else if (type.extent != nullptr) {
    for_each_element(type, value, [&](const void* /*key*/, const void* element) {
      resolve_default_paths(settings, *type.element, const_cast<void*>(element));
    });
  }
  for (const Field& field : type.fields()) {
    resolve_default_paths(settings, *field.type, field.in(value));
  }
}

[[noreturn]] void fail_unread(const Setting& setting, KeyPath path,
                              const std::vector<KeyPath>& consumed) {
  // [redsi.titles] is reported as it was written, not as [redsi].
  const Setting* table = &setting;
  while (table->form == Form::object && !table->is_confidential && !table->children.empty() &&
         table->children.front().form == Form::object) {
    table = &table->children.front();
    path.push_back(table->name);
  }
  std::vector<std::string> names(consumed.size());
  std::ranges::transform(consumed, names.begin(), join);
  const std::string name = join(path);
  const std::string suggestion = suggest(name, names);
  fail_at(
      table->origin,
      fmt::format("unknown {} {}; {}", table->form == Form::object ? "table" : "key", quote(name),
                  suggestion.empty() ? "nothing reads it, so remove it" : suggestion),
      excerpt(name));
}

void check_consumed(const Setting& setting, const KeyPath& path,
                    const std::vector<KeyPath>& consumed) {
  if (std::ranges::find(consumed, path) != consumed.end()) {
    return;
  }
  const auto leads_to = [&](const KeyPath& other) { return is_prefix(path, other); };
  if (!path.empty() && std::ranges::none_of(consumed, leads_to)) {
    fail_unread(setting, path, consumed);
  }
  for (const Setting& child : setting.children) {
    KeyPath inner = path;
    inner.push_back(child.name);
    check_consumed(child, inner, consumed);
  }
}

}  // namespace

struct Document::State {
  Settings settings;
  std::vector<KeyPath> consumed;  ///< Each with all that lies inside it, whether present or not.
};

Document::Document(State&& state) : state_(new State(std::move(state))) {}

Document::Document(Document&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

Document& Document::operator=(Document&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

Document::~Document() {
  delete state_;
}

Document Document::load(const std::string& path, std::span<const Override> overrides) {
  return parse(read_settings_file(path), path, overrides);
}

void Document::peek(const std::string& path, std::span<const Override> overrides, const Type& type,
                    void* object) {
  Settings settings = build_settings(read_settings_file(path), path, overrides);
  std::erase_if(settings.root.children, [&](const Setting& setting) {
    return std::ranges::find(type.fields(), setting.name, &Field::name) == type.fields().end();
  });
  resolve_references(settings);
  Document(State{.settings = std::move(settings)}).read("", type, object);
}

Document Document::parse(std::string_view text, const std::string& path,
                         std::span<const Override> overrides) {
  Settings settings = build_settings(text, path, overrides);
  resolve_references(settings);
  return Document(State{.settings = std::move(settings)});
}

Document Document::overlaid(std::span<const Override> overrides) const {
  Settings settings = state_->settings;
  apply_overrides(settings, overrides);
  return Document(State{.settings = std::move(settings)});
}

std::string Document::save() const {
  return to_json(state_->settings);
}

Document Document::restore(std::string_view saved) {
  return Document(State{.settings = from_json<Settings>(saved)});
}

void Document::read(std::string_view dotted_table, const Type& type, void* object) {
  const Settings& settings = state_->settings;
  const KeyPath path = split_key(dotted_table);
  if (path.empty() && type.kind == Kind::record) {
    for (const Field& field : type.fields()) {
      state_->consumed.push_back({std::string(field.name)});
    }
  } else {
    state_->consumed.push_back(path);
  }
  read_table(settings, settings.root, path, Trail(), type, object);
  resolve_default_paths(settings, type, object);
}

void Document::check_all_read() const {
  check_consumed(state_->settings.root, {}, state_->consumed);
}

std::string Document::where(std::string_view dotted_key) const {
  const Setting* setting = find(state_->settings.root, dotted_key);
  return (setting != nullptr ? *setting : state_->settings.root).origin;
}

bool Document::read_if_present(std::string_view dotted_key, const Type& type, void* value) {
  const bool is_present = find(state_->settings.root, dotted_key) != nullptr;
  if (is_present) {
    read(dotted_key, type, value);
  } else {
    ignore(dotted_key);
  }
  return is_present;
}

void Document::ignore(std::string_view dotted_key) {
  state_->consumed.push_back(split_key(dotted_key));
}

std::vector<std::string> Document::differences(const Document& other) const {
  std::map<std::string, std::array<std::string, 2>> values;
  flatten(state_->settings.root, "",
          [&](const std::string& key) -> auto& { return values[key][0]; });
  flatten(other.state_->settings.root, "",
          [&](const std::string& key) -> auto& { return values[key][1]; });
  std::vector<std::string> keys;
  for (const auto& [key, pair] : values) {
    if (pair[0] != pair[1]) {
      keys.push_back(key);
    }
  }
  return keys;
}

void Document::keep(std::string_view key, const Document& other) {
  std::vector<Setting>& own = state_->settings.root.children;
  std::erase_if(own, [&](const Setting& setting) { return setting.name == key; });
  if (const Setting* kept = other.state_->settings.root.find(key)) {
    anchor(own.emplace_back(*kept), other.state_->settings.folder);
  }
}

}  // namespace gyre::reflect
