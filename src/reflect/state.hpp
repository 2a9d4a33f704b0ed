// The JSON in which a Session's state crosses a swap or a move. It is ordinary JSON, except that it
// loses nothing: a scalar that JSON cannot hold, such as NaN or text that is not UTF-8, is a string
// of one zero byte and then the value's bytes in hexadecimal.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gyre/core/buffer.hpp>
#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

/// `unknown` is what `read_state` returned, and is written as further members.
void write_state(const Type& type, const void* value, Buffer& out, std::string_view unknown = {});

/// No field is required. Returns the top-level members that a record has no field for.
std::string read_state(const Type& type, void* value, std::string_view json);

/// Gives the name and the JSON of each member of an object. Throws if it is anything else.
void each_member(std::string_view json, Callback<std::string_view, std::string> visit);

/// A top-level member of a JSON object, if it is a string or an integer.
std::optional<std::string> find_member(std::string_view json, std::string_view name);

}  // namespace gyre::reflect
