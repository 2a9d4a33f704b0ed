// Text that is too long or too secret for a message or a path, as a descriptor to pass on.
#pragma once

#include <string>

#include <gyre/core/descriptor.hpp>
#include <gyre/reflect/type.hpp>

#include "reflect/state.hpp"

namespace gyre::node {

Descriptor write_memory_file(std::string_view text);
std::string read_memory_file(const Descriptor& file);

// A value, as JSON that can hold any bytes.

template <class Value>
Descriptor write_value(const Value& value) {
  Buffer json;
  reflect::write_state(reflect::type_of<Value>(), &value, json);
  return write_memory_file(json.view());
}

template <class Value>
Value read_value(const Descriptor& file) {
  Value value{};
  reflect::read_state(reflect::type_of<Value>(), &value, read_memory_file(file));
  return value;
}

}  // namespace gyre::node
