// Fills one struct from several sources, such as a request's path, body and query.
#pragma once

#include <string_view>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

/// Bad input throws `Code::invalid_argument` with the path of its field.
class Binder {
 public:
  /// `object` was made with `T{}`. It and `record` must outlive the Binder.
  Binder(const Type& record, void* object) : record_(&record), object_(object) {}

  /// Parses decoded text into a top-level field, or gives false if there is none of that name.
  /// Each call adds an element to a sequence, the first replacing its default. Any other field may
  /// be set only once.
  bool set_text(std::string_view field_name, std::string_view text);

  /// Reads the members of a JSON object.
  void read_json(std::string_view json);

  /// Makes every field set so far final: later input for one is skipped.
  void seal() { sealed_ = given_; }

  /// Throws if a required field has not been set.
  void finish() const;

 private:
  const Type* record_;
  void* object_;
  FieldSet given_ = 0;
  FieldSet sealed_ = 0;
};

/// Whether `Binder::set_text` can fill it.
bool is_text_field(const Field& field);

}  // namespace gyre::reflect
