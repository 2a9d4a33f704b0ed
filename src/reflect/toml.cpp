#include "reflect/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

namespace gyre::reflect {
namespace {

Setting convert(const toml::node& node, const std::string& file_name);

std::vector<Setting> convert_members(const toml::table& table, const std::string& file_name) {
  std::vector<std::pair<std::string_view, const toml::node*>> members;
  for (const auto& [key, value] : table) {
    members.emplace_back(key.str(), &value);
  }
  std::ranges::sort(members, [](const auto& left, const auto& right) {
    return left.second->source().begin < right.second->source().begin;
  });
  std::vector<Setting> children;
  for (const auto& [name, value] : members) {
    children.emplace_back(convert(*value, file_name)).name = name;
  }
  return children;
}

Setting convert(const toml::node& node, const std::string& file_name) {
  Setting setting{.origin = fmt::format("{}:{}", file_name, node.source().begin.line)};
  if (const toml::table* table = node.as_table()) {
    setting.is_inline = table->is_inline();
    setting.children = convert_members(*table, file_name);
  } else if (const toml::array* array = node.as_array()) {
    setting.form = Form::array;
    for (const toml::node& element : *array) {
      setting.children.push_back(convert(element, file_name));
    }
  } else if (const auto* string = node.as_string()) {
    setting.form = Form::string;
    setting.text = string->get();
  } else if (const auto* boolean = node.as_boolean()) {
    setting.form = Form::boolean;
    setting.text = boolean->get() ? "1" : "0";
  } else if (const auto* integer = node.as_integer()) {
    setting.form = Form::integer;
    setting.text = fmt::format("{}", integer->get());
  } else if (const auto* floating = node.as_floating_point()) {
    setting.form = Form::floating;
    setting.text = fmt::format("{}", floating->get());
  } else {
    // Dates and times print as RFC 3339.
    std::ostringstream text;
    text << toml::node_view(node);
    setting.form = Form::string;
    setting.text = text.str();
  }
  return setting;
}

}  // namespace

Setting parse_toml(std::string_view text, const std::string& file_name) {
  try {
    Setting root = convert(toml::parse(text), file_name);
    root.origin = file_name;
    return root;
  } catch (const toml::parse_error& error) {
    // What the parser saw may be part of a password, so the column stands in for it.
    std::string_view reason = error.description();
    reason = reason.substr(0, std::min(reason.find(", saw "), reason.find('\n')));
    if (reason.contains("not representable") || reason.contains("could not be")) {
      reason = "the number is out of range; put text in quotes";
    }
    const toml::source_position place = error.source().begin;
    fail_at(fmt::format("{}:{}", file_name, place.line),
            fmt::format("invalid TOML at column {}: {}", place.column, reason));
  }
}

std::optional<Setting> parse_toml_structure(std::string_view text) {
  if (!text.starts_with('[') && !text.starts_with('{')) {
    return std::nullopt;
  }
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", text));
    return table.size() == 1 ? std::optional(convert(table.at("value"), {})) : std::nullopt;
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

}  // namespace gyre::reflect
