// What a type's JSON looks like, as a flat list that two versions of a module can be compared by.
#pragma once

#include <map>
#include <string>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

/// From a path to what is there: "items[].price" is "double". Each enumerator, as "colour=red", and
/// leave to be null, as "note?", is an entry too. A type can read the JSON of another if it has all
/// of the other's entries. Durable Sessions' shapes are stored, so these spellings never change.
using Shape = std::map<std::string, std::string>;

Shape shape_of(const Type& type);

}  // namespace gyre::reflect
