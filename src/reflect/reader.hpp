// The one walk that fills a value from JSON, settings or text. Each format supplies a Source: a
// view of one node of its input, derived from BasicSource.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <gyre/core/error.hpp>
#include <gyre/reflect/descriptor.hpp>

#include "reflect/access.hpp"
#include "reflect/required.hpp"
#include "reflect/scalar.hpp"
#include "reflect/trail.hpp"

namespace gyre::reflect {

/// What a Source does unless it says otherwise. It must add `Input input() const`.
struct BasicSource {
  /// Calls `visit(source)` for each element of an array.
  void each_element(const auto& /*visit*/) const {}

  /// Calls `visit(name, source)` for each member of an object.
  void each_member(const auto& /*visit*/) const {}

  /// This node is a member that `record`, which lies at `trail`, has no field for.
  void on_unknown(const Type& /*record*/, const Trail& /*trail*/) const {}

  /// Whether this node, or any inside it, must stay out of messages.
  static bool holds_confidential() { return false; }

  static constexpr bool has_required_fields = true;

  static Problem assign(const Type& type, void* value, const Input& input) {
    return assign_scalar(type, value, input);
  }

  /// A path has been read from this node.
  void on_path(Path& /*path*/) const {}

  [[noreturn]] static void fail(const Trail& trail, std::string_view problem) {
    trail.fail(Code::invalid_argument, problem);
  }

  [[noreturn]] static void fail_missing(const Trail& trail) { fail(trail, "is required"); }
};

inline constexpr std::string_view given_twice = "is given more than once";

/// The index of a field, or the count of fields if there is none. The search starts at `likely`,
/// because members mostly come in the order of their fields.
inline std::size_t find_field(const Type& record, std::string_view name, std::size_t likely = 0) {
  const std::size_t count = record.field_count;
  for (std::size_t step = likely; step < likely + count; ++step) {
    const std::size_t index = step < count ? step : step - count;
    // With a predicate it is a loop, which for a short name is quicker than a call of memcmp.
    if (std::ranges::equal(record.first_field[index].name, name, std::equal_to())) {
      return index;
    }
  }
  return count;
}

/// The type inside any optionals and conversions.
inline const Type& innermost(const Type& type) {
  const bool is_wrapper = type.kind == Kind::optional || type.kind == Kind::converted;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a Type is never a temporary.
  return is_wrapper ? innermost(*type.element) : type;
}

template <class Source>
void read_value(const Type& type, void* value, const Source& source, const Trail& trail);

template <class Source>
void expect_form(Form form, const Source& source, const Trail& trail) {
  if (const Input input = source.input(); input.form != form) {
    source.fail(trail, mismatch(form == Form::array ? "an array" : "an object", input));
  }
}

/// Reads the members of an object, other than `skipped`, and gives the fields that it met.
template <class Source>
FieldSet read_members(const Type& record, void* object, const Source& source, const Trail& trail,
                      FieldSet skipped = 0) {
  expect_form(Form::object, source, trail);
  FieldSet given = 0;
  std::size_t likely = 0;
  source.each_member([&](std::string_view name, const Source& member) {
    const std::size_t index = find_field(record, name, likely);
    if (index == record.field_count) {
      member.on_unknown(record, trail);
      return;
    }
    const FieldSet bit = field_bit(index);
    if ((given & bit) != 0) {
      member.fail(trail.member(name), given_twice);
    }
    given |= bit;
    likely = index + 1;
    if ((skipped & bit) == 0) {
      const Field& field = record.first_field[index];
      read_value(*field.type, field.in(object), member, trail.member(name));
    }
  });
  return given;
}

template <class Source>
void check_required(const Type& record, FieldSet given, const Source& source, const Trail& trail) {
  if (const Field* missing = Source::has_required_fields ? find_missing(record, given) : nullptr) {
    source.fail_missing(trail.member(missing->name));
  }
}

template <class Source>
void add_element(const Type& type, void* container, const Source& source, const Trail& trail) {
  type.add(container, [&](void* element) { read_value(*type.element, element, source, trail); });
}

template <class Source>
void read_optional(const Type& type, void* optional, const Source& source, const Trail& trail) {
  const Input input = source.input();
  const bool is_blank = input.is_untyped && input.text.empty() && !is_string(innermost(type));
  if (input.form == Form::null || is_blank) {
    type.clear(optional);
  } else {
    add_element(type, optional, source, trail);
  }
}

template <class Source>
void read_sequence(const Type& type, void* sequence, const Source& source, const Trail& trail) {
  type.clear(sequence);
  // Untyped text that is not an array is a list of one, or of none if it is empty.
  if (const Input input = source.input(); input.is_untyped && input.form != Form::array) {
    if (input.text.starts_with('[') && input.text.ends_with(']')) {
      source.fail(trail, R"(expected an array such as ["a", "b"]; quote it for the shell too)");
    }
    if (!input.text.empty()) {
      add_element(type, sequence, source, trail);
    }
    return;
  }
  expect_form(Form::array, source, trail);
  std::size_t index = 0;
  source.each_element(
      [&](const Source& element) { add_element(type, sequence, element, trail.element(index++)); });
}

/// A tuple or a std::array.
template <class Source>
void read_fixed(const Type& type, void* value, const Source& source, const Trail& trail) {
  expect_form(Form::array, source, trail);
  const bool is_tuple = type.kind == Kind::tuple;
  const std::size_t wanted = is_tuple ? type.field_count : type.extent(value).count;
  std::size_t count = 0;
  source.each_element([&](const Source& element) {
    if (count < wanted) {
      const Field field =
          is_tuple ? type.first_field[count] : Field{{}, type.element, count * type.element->size};
      read_value(*field.type, field.in(value), element, trail.element(count));
    }
    ++count;
  });
  if (count != wanted) {
    source.fail(trail, fmt::format("expected an array of length {}, got {}", wanted, count));
  }
}

template <class Source>
void read_map(const Type& type, void* map, const Source& source, const Trail& trail) {
  expect_form(Form::object, source, trail);
  type.clear(map);
  const bool is_confidential = source.input().is_confidential;
  source.each_member([&](std::string_view name, const Source& member) {
    const Trail entry = trail.member(is_confidential ? "*" : name);
    void* value = type.add_key(map, [&](void* key) {
      const Input input{.form = Form::string,
                        .is_untyped = type.key->kind != Kind::string,
                        .is_confidential = is_confidential,
                        .text = name};
      if (const Problem problem = Source::assign(*type.key, key, input)) {
        member.fail(entry, "as a key, " + *problem);
      }
    });
    if (value == nullptr) {
      member.fail(entry, given_twice);
    }
    read_value(*type.element, value, member, entry);
  });
}

template <class Source>
void read_converted(const Type& type, void* value, const Source& source, const Trail& trail) {
  bool is_filled = false;
  try {
    type.load(value, [&](void* saved) {
      read_value(*type.element, saved, source, trail);
      is_filled = true;
    });
  } catch (const Error& error) {
    if (!is_filled) {
      throw;
    }
    // The message is `load`'s own, and may quote what it was given.
    const bool is_hidden = source.holds_confidential() || innermost(type).kind == Kind::secret;
    source.fail(trail, is_hidden ? fmt::format("is not a valid {}", type.name) : error.message());
  }
}

template <class Source>
void read_value(const Type& type, void* value, const Source& source, const Trail& trail) {
  switch (type.kind) {
    case Kind::optional:
      return read_optional(type, value, source, trail);
    case Kind::sequence:
      return read_sequence(type, value, source, trail);
    case Kind::array:
    case Kind::tuple:
      return read_fixed(type, value, source, trail);
    case Kind::map:
      return read_map(type, value, source, trail);
    case Kind::record:
      return check_required(type, read_members(type, value, source, trail), source, trail);
    case Kind::converted:
      return read_converted(type, value, source, trail);
    default:
      if (const Problem problem = Source::assign(type, value, source.input())) {
        source.fail(trail, *problem);
      }
      if (type.kind == Kind::path) {
        source.on_path(*static_cast<Path*>(value));
      }
  }
}

}  // namespace gyre::reflect
