#include <gyre/reflect/binder.hpp>

#include "reflect/reader.hpp"

namespace gyre::reflect {
namespace {

class TextSource : public BasicSource {
 public:
  /// A flag that is merely present, as in "?verbose", is true.
  TextSource(const Type& type, std::string_view text)
      : text_(text.empty() && type.kind == Kind::boolean ? "true" : text) {}

  Input input() const { return {.form = Form::string, .is_untyped = true, .text = text_}; }

 private:
  std::string_view text_;
};

const Type& without_optional(const Type& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a Type is never a temporary.
  return type.kind == Kind::optional ? *type.element : type;
}

/// `type` is a sequence, or an optional one.
void append_text(const Type& type, void* value, bool is_first, std::string_view text,
                 const Trail& trail) {
  if (type.kind == Kind::optional) {
    if (is_first || type.extent(value).count == 0) {
      type.add(value, [](void* /*sequence*/) {});
    }
    append_text(*type.element, const_cast<void*>(type.extent(value).data), is_first, text, trail);
    return;
  }
  if (is_first) {
    type.clear(value);
  }
  add_element(type, value, TextSource(*type.element, text),
              trail.element(type.extent(value).count));
}

}  // namespace

bool Binder::set_text(std::string_view field_name, std::string_view text) {
  const std::size_t index = find_field(*record_, field_name);
  if (index == record_->field_count) {
    return false;
  }
  const FieldSet bit = field_bit(index);
  if ((sealed_ & bit) != 0) {
    return true;
  }
  const Field& field = record_->fields()[index];
  const Trail root;
  const Trail trail = root.member(field.name);
  const bool is_first = (given_ & bit) == 0;
  if (!is_text_field(field)) {
    BasicSource::fail(trail, "cannot be given as text; send it in JSON");
  }
  if (without_optional(*field.type).kind == Kind::sequence) {
    append_text(*field.type, field.in(object_), is_first, text, trail);
  } else if (is_first) {
    read_value(*field.type, field.in(object_), TextSource(*field.type, text), trail);
  } else {
    BasicSource::fail(trail, given_twice);
  }
  given_ |= bit;
  return true;
}

void Binder::finish() const {
  check_required(*record_, given_, BasicSource(), Trail());
}

bool is_text_field(const Field& field) {
  const Type& type = without_optional(*field.type);
  return innermost(type.kind == Kind::sequence ? *type.element : type).is_scalar();
}

}  // namespace gyre::reflect
