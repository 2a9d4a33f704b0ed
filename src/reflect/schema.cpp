#include "reflect/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include <gyre/reflect/json.hpp>

#include "reflect/bounds.hpp"
#include "reflect/required.hpp"

namespace gyre::reflect {
namespace {

std::string quoted(std::string_view text) {
  Buffer json;
  write_json_text(text, json);
  return std::string(json.view());
}

bool is_integer(const Type& type) {
  return type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
}

JsonObject describe_scalar(const Type& type) {
  JsonObject schema;
  if (is_integer(type)) {
    const bool fits_32_bits = highest_integer(type) <= INT32_MAX;
    return schema.add_text("type", "integer").add_text("format", fits_32_bits ? "int32" : "int64");
  }
  switch (type.kind) {
    case Kind::boolean:
      return schema.add_text("type", "boolean");
    case Kind::floating:
      return schema.add_text("type", "number")
          .add_text("format", type.size == sizeof(float) ? "float" : "double");
    case Kind::byte_size:
      return schema.add("type", R"(["integer","string"])").add("examples", R"([4096,"64KiB"])");
    case Kind::enumeration: {
      std::vector<std::string> names;
      for (const Enumerator& enumerator : type.enumerators()) {
        names.push_back(quoted(enumerator.name));
      }
      return schema.add_text("type", "string").add("enum", json_array(names));
    }
    case Kind::secret:
      return schema.add_text("type", "string")
          .add_text("format", "password")
          .add("writeOnly", "true");
    case Kind::bytes:
      return schema.add_text("type", "string").add_text("contentEncoding", "base64");
    case Kind::duration:
      return schema.add_text("type", "string").add("examples", R"(["90s"])");
    case Kind::time_point:
      return schema.add_text("type", "string").add_text("format", "date-time");
    default:
      return schema.add_text("type", "string");
  }
}

// "shop::Page<shop::Item>" gives "PageItem". A scope in lower case is taken for a namespace.
std::string stem_of(std::string_view spelling) {
  std::string stem;
  while (!spelling.empty()) {
    const auto is_in_word = [](unsigned char byte) {
      return std::isalnum(byte) != 0 || byte == '_';
    };
    const std::string_view word(spelling.begin(), std::ranges::find_if_not(spelling, is_in_word));
    spelling.remove_prefix(std::max<std::size_t>(word.size(), 1));
    if (!word.empty() && (std::isupper(word.front()) != 0 || !spelling.starts_with("::"))) {
      stem += word;
    }
  }
  return stem;
}

/// What the type allows when no rule says more.
Rule widest_bounds(const Type& type) {
  if (is_integer(type)) {
    return {.least = static_cast<long double>(lowest_integer(type)),
            .most = static_cast<long double>(highest_integer(type))};
  }
  if (type.kind == Kind::floating) {
    return {.least = -HUGE_VALL, .most = HUGE_VALL};
  }
  return {.measure = Rule::Measure::count, .most = SIZE_MAX};
}

void add_bounds(JsonObject& schema, const Type& type, const Rule& bounds) {
  const std::string_view unit = bounds.measure == Rule::Measure::range ? "imum"
                                : type.is_scalar()                     ? "Length"
                                : type.kind == Kind::map               ? "Properties"
                                                                       : "Items";
  // The formats int32 and int64 say the rest.
  const bool is_unusual =
      is_integer(type) && (type.size < 4 || type.kind == Kind::unsigned_integer);
  if (bounds.least > widest_bounds(type).least || is_unusual) {
    schema.add(fmt::format("min{}", unit), spell_bound(type, bounds.least));
  }
  if (has_upper_bound(type, bounds) || (is_unusual && type.size < 8)) {
    schema.add(fmt::format("max{}", unit), spell_bound(type, bounds.most));
  }
}

}  // namespace

JsonObject& JsonObject::add(std::string_view name, std::string_view json) {
  members_ += fmt::format("{}{}:{}", empty() ? "" : ",", quoted(name), json);
  return *this;
}

JsonObject& JsonObject::add_text(std::string_view name, std::string_view text) {
  return add(name, quoted(text));
}

std::string json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ","));
}

JsonObject Schemas::describe(const Type& type, const FieldRules& rules, unsigned depth) {
  if (type.kind == Kind::optional) {
    return JsonObject().add(
        "anyOf", json_array({describe(*type.element, rules, depth).json(), R"({"type":"null"})"}));
  }
  if (type.kind == Kind::converted) {
    return describe(*type.element, rules, depth);
  }
  JsonObject schema =
      type.is_scalar() ? describe_scalar(type) : describe_compound(type, rules, depth);
  Rule bounds = widest_bounds(type);
  if (type.kind == Kind::array || type.kind == Kind::tuple) {
    bounds.least = bounds.most =
        type.kind == Kind::tuple ? type.field_count : std::size_t{type.size / type.element->size};
  }
  std::vector<std::string> checks;
  for (const auto& [rule, problem] : rules) {
    if (rule.depth == depth && rule.measure >= Rule::Measure::value_check) {
      checks.push_back(problem);
    } else if (rule.depth == depth) {
      bounds.least = std::max(bounds.least, rule.least);
      bounds.most = std::min(bounds.most, rule.most);
    }
  }
  add_bounds(schema, type, bounds);
  return checks.empty()
             ? schema
             : schema.add_text("description", fmt::format("{}", fmt::join(checks, "; ")));
}

JsonObject Schemas::describe_compound(const Type& type, const FieldRules& rules, unsigned depth) {
  JsonObject schema;
  if (type.kind == Kind::record) {
    return schema.add_text("$ref", prefix_ + name_of(type));
  }
  schema.add_text("type", type.kind == Kind::map ? "object" : "array");
  if (type.kind == Kind::tuple) {
    std::vector<std::string> elements;
    for (const Field& field : type.fields()) {
      elements.push_back(of(*field.type));
    }
    return elements.empty() ? schema : schema.add("prefixItems", json_array(elements));
  }
  if (type.kind == Kind::map && type.key->kind != Kind::string) {
    schema.add("propertyNames",
               is_integer(*type.key) ? R"({"pattern":"^-?[0-9]+$"})" : of(*type.key));
  }
  return schema.add(type.kind == Kind::map ? "additionalProperties" : "items",
                    describe(*type.element, rules, depth + 1).json());
}

std::string Schemas::of_field(const Type& record, const Field& field, bool is_text) {
  FieldRules rules;
  if (record.constrain != nullptr) {
    record.constrain([&](const Rule& rule) {
      if (rule.offset == field.offset) {
        rules.push_back({{rule.offset, rule.depth, rule.measure, rule.least, rule.most},
                         std::string(rule.problem)});
      }
    });
  }
  const bool sheds_null = is_text && field.type->kind == Kind::optional;
  JsonObject schema = describe(sheds_null ? *field.type->element : *field.type, rules, 0);
  if (const std::optional<std::string> initial = default_of(record, field)) {
    schema.add("default", *initial);
  }
  return schema.json();
}

std::string Schemas::of_record(const Type& record, FieldSet left_out) {
  JsonObject properties;
  std::vector<std::string> required;
  for (std::size_t index = 0; index < record.field_count; ++index) {
    const Field& field = record.fields()[index];
    if ((left_out & field_bit(index)) == 0) {
      properties.add(field.name, of_field(record, field));
    }
    if ((required_fields(record) & ~left_out & field_bit(index)) != 0) {
      required.push_back(quoted(field.name));
    }
  }
  JsonObject schema;
  schema.add_text("type", "object").add("properties", properties.json());
  return (required.empty() ? schema : schema.add("required", json_array(required))).json();
}

std::string Schemas::name_of(const Type& record) {
  using Named = decltype(named_)::value_type;
  if (const auto found = std::ranges::find(named_, &record, &Named::first); found != named_.end()) {
    return found->second;
  }
  const std::string stem = stem_of(record.name);
  std::string name = stem;
  for (int number = 2; std::ranges::count(named_, name, &Named::second) > 0; ++number) {
    name = stem + std::to_string(number);
  }
  return named_.emplace_back(&record, name).second;
}

JsonObject Schemas::definitions() {
  JsonObject all;
  // The list grows as its structs refer to others.
  for (std::size_t done = 0; done < named_.size();) {
    const auto [record, name] = named_[done++];
    all.add(name, of_record(*record));
  }
  return all;
}

}  // namespace gyre::reflect
