#include "reflect/required.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/access.hpp"

namespace gyre::reflect {
namespace {

/// A value constructed over memory that was filled with one byte.
class Specimen {
 public:
  Specimen(const Type& type, char mark) : type_(type), memory_(type.size + type.alignment, mark) {
    void* start = memory_.data();
    std::size_t room = memory_.size();
    value_ = static_cast<char*>(std::align(type.alignment, type.size, start, room));
    type.construct(value_);
  }
  Specimen(const Specimen&) = delete;
  Specimen& operator=(const Specimen&) = delete;
  ~Specimen() { type_.destroy(value_); }

  const char* value() const { return value_; }

 private:
  const Type& type_;
  std::vector<char> memory_;
  char* value_;
};

// An initialiser may write one of these marks, but not each over itself.
constexpr char blank = 0;
constexpr char stain = 0x5a;

bool is_all(const char* bytes, std::size_t count, char mark) {
  return std::all_of(bytes, bytes + count, [mark](char byte) { return byte == mark; });
}

/// Whether a value made with `{}` will do when none is given.
bool can_be_absent(const Type& type) {
  switch (type.kind) {
    case Kind::optional:
    case Kind::sequence:
    case Kind::array:
    case Kind::map:
      return true;
    case Kind::record:
      return required_fields(type) == 0;
    case Kind::tuple:
      return type.fields().empty();
    case Kind::converted:
      return can_be_absent(*type.element);
    default:
      return false;
  }
}

/// Nothing if it cannot be written.
std::optional<std::string> json_of(const Type& type, const void* value) {
  try {
    Buffer json;
    write_json(type, value, json);
    return std::string(json.view());
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// For a class whose own constructor writes every byte, an initialiser shows only in the value.
bool differs_from_default(const Type& type, const void* value) {
  return json_of(type, value) != json_of(type, Specimen(type, blank).value());
}

bool has_default(const Type& type, const char* over_blank, const char* over_stain) {
  if (can_be_absent(type)) {
    return true;
  }
  if (is_string(type)) {
    return !load_string(type, over_blank).empty();
  }
  switch (type.kind) {
    case Kind::record:
      for (std::size_t index = 0; index < type.field_count; ++index) {
        const Field& field = type.fields()[index];
        if ((required_fields(type) & field_bit(index)) != 0 &&
            !has_default(*field.type, over_blank + field.offset, over_stain + field.offset)) {
          return false;
        }
      }
      return true;
    case Kind::tuple:
    case Kind::converted:
      return differs_from_default(type, over_blank);
    case Kind::time_point:
      return !is_all(over_blank, type.size, 0);
    default:
      return !is_all(over_blank, type.size, blank) || !is_all(over_stain, type.size, stain);
  }
}

FieldSet discover_required(const Type& record) {
  const Specimen over_blank(record, blank);
  const Specimen over_stain(record, stain);
  FieldSet required = 0;
  for (std::size_t index = 0; index < record.field_count; ++index) {
    const Field& field = record.fields()[index];
    if (!has_default(*field.type, over_blank.value() + field.offset,
                     over_stain.value() + field.offset)) {
      required |= field_bit(index);
    }
  }
  return required;
}

}  // namespace

FieldSet required_fields(const Type& record) {
  const std::atomic_ref low(record.required->low);
  const std::atomic_ref high(record.required->high);
  const std::atomic_ref is_known(record.required->is_known);
  // Threads that race here store the same answer, so none needs a lock around a user's constructor.
  if (!is_known.load()) {
    const FieldSet required = discover_required(record);
    low.store(static_cast<std::uint64_t>(required));
    high.store(static_cast<std::uint64_t>(required >> 64U));
    is_known.store(true);
  }
  return FieldSet{high.load()} << 64U | low.load();
}

std::optional<std::string> default_of(const Type& record, const Field& field) {
  const Type& type = *field.type;
  if (!type.is_scalar() || type.kind == Kind::path || type.kind == Kind::time_point ||
      (required_fields(record) & field_bit(&field - record.first_field)) != 0) {
    return std::nullopt;
  }
  return json_of(type, field.in(Specimen(record, blank).value()));
}

const Field* find_missing(const Type& record, FieldSet given) {
  if (given == field_bit(record.field_count) - 1) {
    return nullptr;
  }
  FieldSet missing = required_fields(record) & ~given;
  if (missing == 0) {
    return nullptr;
  }
  return &record.fields()[__builtin_ctzg(missing)];
}

}  // namespace gyre::reflect
