#include "reflect/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace gyre::reflect {
namespace {

std::string word_for(const Type& type) {
  switch (type.kind) {
    case Kind::signed_integer:
      return fmt::format("int{}", type.size * 8);
    case Kind::unsigned_integer:
      return fmt::format("uint{}", type.size * 8);
    case Kind::duration:
      return fmt::format("a duration in ticks of {}ns", type.nanoseconds_per_tick);
    case Kind::time_point:
      return fmt::format("a time in ticks of {}ns", type.nanoseconds_per_tick);
    case Kind::enumeration:
      return "an enum";
    case Kind::string:
      return "string";
    case Kind::sequence:
      return type.storage == Storage::tree || type.storage == Storage::hash_table ? "a set"
                                                                                  : "a list";
    case Kind::array:
      return fmt::format("an array of {}", type.size / type.element->size);
    case Kind::map:
      return "a map";
    case Kind::tuple:
      return fmt::format("a tuple of {}", type.field_count);
    case Kind::record:
      return "a struct";
    default:
      return std::string(type.name);
  }
}

void describe(const Type& type, const std::string& path, std::vector<const Type*> above,
              Shape& shape) {
  if (type.kind == Kind::optional || type.kind == Kind::converted) {
    if (type.kind == Kind::optional) {
      shape[path + "?"] = "optional";
    }
    describe(*type.element, path, std::move(above), shape);
    return;
  }
  shape[path] = word_for(type);
  if (std::ranges::find(above, &type) != above.end()) {
    return;
  }
  above.push_back(&type);
  for (const Enumerator& enumerator : type.enumerators()) {
    shape[fmt::format("{}={}", path, enumerator.name)] = "an enumerator";
  }
  std::size_t index = 0;
  for (const Field& field : type.fields()) {
    describe(*field.type,
             field.name.empty() ? fmt::format("{}[{}]", path, index++)
                                : fmt::format("{}{}{}", path, path.empty() ? "" : ".", field.name),
             above, shape);
  }
  if (type.key != nullptr) {
    describe(*type.key, path + "[key]", above, shape);
  }
  if (!type.is_scalar() && type.element != nullptr) {
    describe(*type.element, path + "[]", above, shape);
  }
}

}  // namespace

Shape shape_of(const Type& type) {
  Shape shape;
  describe(type, "", {}, shape);
  return shape;
}

}  // namespace gyre::reflect
