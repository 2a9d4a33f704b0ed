// Describes types, with their rules, in JSON Schema 2020-12. Structs are named and referred to, so
// that one may hold itself.
#pragma once

#include <string>
#include <vector>

#include <gyre/reflect/rules.hpp>

namespace gyre::reflect {

/// Writes a JSON object member by member.
class JsonObject {
 public:
  JsonObject& add(std::string_view name, std::string_view json);
  JsonObject& add_text(std::string_view name, std::string_view text);

  bool empty() const { return members_.empty(); }
  std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

std::string json_array(const std::vector<std::string>& elements);

class Schemas {
 public:
  /// A reference is `prefix` and then a name in `definitions`.
  explicit Schemas(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string of(const Type& type) { return describe(type, {}, 0).json(); }
  /// With the field's rules and default. Text, such as a query's, is never null.
  std::string of_field(const Type& record, const Field& field, bool is_text = false);
  /// In place, and not as a reference.
  std::string of_record(const Type& record, FieldSet left_out = 0);

  /// Every struct that has been referred to.
  JsonObject definitions();

 private:
  struct FieldRule;
  using FieldRules = std::vector<FieldRule>;

  JsonObject describe(const Type& type, const FieldRules& rules, unsigned depth);
  JsonObject describe_compound(const Type& type, const FieldRules& rules, unsigned depth);
  std::string name_of(const Type& record);

  /// A Rule that lasts.
  struct FieldRule {
    Rule rule;
    std::string problem;
  };

  std::string prefix_;
  std::vector<std::pair<const Type*, std::string>> named_;
};

}  // namespace gyre::reflect
