#include "redis/reply.hpp"

#include <fmt/core.h>

#include "reflect/plain.hpp"
#include "reflect/reader.hpp"

namespace gyre::redis {
namespace {

using reflect::Type;
using Kind = Value::Kind;

[[noreturn]] void refuse(const Type& type, std::string_view problem) {
  throw gyre::Error(Code::internal,
                    fmt::format("a reply from Redis does not fit {}: {}", type.name, problem));
}

void read_scalar(const Element& element, const Type& type, void* value) {
  reflect::Input input = reflect::plain_text(element.text);
  if (element.kind == Kind::integer || element.kind == Kind::boolean) {
    input = {.form = reflect::Form::integer, .integer = element.number};
  } else if (type.kind == reflect::Kind::boolean && element.kind != Kind::string) {
    input = {.form = reflect::Form::integer, .integer = element.kind == Kind::status ? 1 : 0};
  } else if (element.kind == Kind::null) {
    input = {};
  }
  input.is_confidential = true;
  if (const reflect::Problem problem = reflect::read_plain(type, value, input)) {
    refuse(type, *problem);
  }
}

void read_fields(Reader& reader, const Type& tuple, void* value) {
  for (const reflect::Field& field : tuple.fields()) {
    read_reply(reader, *field.type, field.in(value));
  }
}

// Where RESP3 has a map or a list of pairs, RESP2 has one flat list.
void read_sequence(Reader& reader, const Element& head, const Type& type, void* value) {
  const Type& element = *type.element;
  const bool is_flat = !reader.has_whole_values && element.kind == reflect::Kind::tuple &&
                       element.field_count == 2 && head.number > 0 && head.number % 2 == 0 &&
                       (head.kind == Kind::map || !reader.peek().is_aggregate());
  type.clear(value);
  for (std::int64_t index = 0; index < head.number; index += is_flat ? 2 : 1) {
    type.add(value,
             [&](void* item) { (is_flat ? read_fields : read_reply)(reader, element, item); });
  }
}

void read_map(Reader& reader, const Element& head, const Type& type, void* value) {
  type.clear(value);
  for (std::int64_t index = 0; index < head.number; index += 2) {
    void* entry = type.add_key(value, [&](void* key) { read_reply(reader, *type.key, key); });
    if (entry != nullptr) {
      read_reply(reader, *type.element, entry);
    } else {
      reader.skip();
    }
  }
}

void read_record(Reader& reader, const Element& head, const Type& type, void* value) {
  reflect::FieldSet given = 0;
  for (std::int64_t count = 0; count < head.number; count += 2) {
    const std::size_t index = reflect::find_field(type, reader.peek().text);
    reader.skip();
    if (index < type.field_count) {
      read_reply(reader, *type.fields()[index].type, type.fields()[index].in(value));
      given |= reflect::field_bit(index);
    } else {
      reader.skip();
    }
  }
  if (const reflect::Field* missing = reflect::find_missing(type, given)) {
    refuse(type, fmt::format("it lacks {}", missing->name));
  }
}

void read_aggregate(Reader& reader, const Element& head, const Type& type, void* value) {
  if (type.kind == reflect::Kind::sequence) {
    read_sequence(reader, head, type, value);
  } else if (type.kind == reflect::Kind::map && head.number % 2 == 0) {
    read_map(reader, head, type, value);
  } else if (type.kind == reflect::Kind::record && head.number % 2 == 0) {
    read_record(reader, head, type, value);
  } else if (type.kind == reflect::Kind::tuple && std::cmp_equal(head.number, type.field_count)) {
    read_fields(reader, type, value);
  } else {
    refuse(type, fmt::format("it is a list of {}", head.number));
  }
}

}  // namespace

// By more than the first word, which a script that has written might choose too.
bool is_passing(std::string_view error) {
  return (error.starts_with("LOADING ") && error.contains(" is loading")) ||
         (error.starts_with("BUSY ") && error.contains(" is busy")) ||
         error.starts_with("TRYAGAIN Multiple keys") || error.starts_with("CLUSTERDOWN ") ||
         error.starts_with("MASTERDOWN Link") || error.starts_with("READONLY You can't write");
}

Error::Error(std::string_view reply)
    : gyre::Error(is_passing(reply) ? Code::unavailable : Code::internal,
                  fmt::format("Redis answered {}", reply)),
      prefix_(reply.substr(0, reply.find(' '))) {}

void read_reply(Reader& reader, const Type& type, void* value) {
  if (type.kind == reflect::Kind::record && type.name == reflect::type_name<Value>()) {
    *static_cast<Value*>(value) = reader.read_value();
    return;
  }
  const Reader before = reader;
  const Element element = reader.next();
  const bool is_container = type.kind == reflect::Kind::sequence || type.kind == reflect::Kind::map;
  if (element.kind == Kind::error) {
    throw Error(element.text);
  }
  if (type.kind == reflect::Kind::optional && element.is_aggregate()) {
    // Redis has no empty hashes or lists, and answers with one for a key that it lacks.
    if (element.number > 0) {
      reader = before;
      type.add(value, [&](void* held) { read_reply(reader, *type.element, held); });
    }
  } else if (element.is_aggregate() || (is_container && element.kind == Kind::null)) {
    read_aggregate(reader, element, type, value);
  } else {
    read_scalar(element, type, value);
  }
}

}  // namespace gyre::redis
