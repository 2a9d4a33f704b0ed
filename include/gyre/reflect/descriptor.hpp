// What compiled code knows of a user's type. A descriptor is a constant inside the module that
// defines the type, so a pointer to one is valid only while that module is loaded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace gyre::reflect {

enum class Kind : std::uint8_t {
  // Scalars, which one piece of text can spell.
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  enumeration,
  string,
  path,
  secret,
  bytes,
  byte_size,
  duration,
  time_point,

  optional,
  sequence,  ///< A vector, deque, list or set.
  array,
  map,
  tuple,
  record,
  converted,  ///< A class with `save` and `load`.
};

/// How a container holds its elements.
enum class Storage : std::uint8_t { in_place, contiguous, bits, blocks, list, tree, hash_table };

/// Refers to a callable, which must outlive it.
template <class... Arguments>
class Callback {
 public:
  template <class F>
  Callback(const F& callable)
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) {
          (*static_cast<const F*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  void operator()(Arguments... arguments) const {
    call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  void (*call_)(const void*, Arguments...);
};

/// Is given a value made with `{}`, to read into.
using Filler = Callback<void*>;

/// Is given a key, which is null outside a map, and a value.
using Visitor = Callback<const void*, const void*>;

struct Rule;
using RuleSink = Callback<const Rule&>;

struct Type;

struct Field {
  std::string_view name;  ///< Empty in a tuple.
  const Type* type = nullptr;
  std::size_t offset = 0;

  void* in(void* object) const { return static_cast<char*>(object) + offset; }
  const void* in(const void* object) const { return static_cast<const char*>(object) + offset; }
};

/// One bit for each of a record's `fields()`.
using FieldSet = __uint128_t;

enum class Known : std::uint8_t { unknown, no, yes };

/// Which fields of a record are required, and whether there are rules anywhere in it. The library
/// fills this in when it first needs to know.
struct RequiredFields {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  bool is_known = false;
  Known holds_rules = Known::unknown;
};

struct Enumerator {
  std::string_view name;
  int value = 0;
};

struct Extent {
  const void* data = nullptr;  ///< Null unless the elements lie side by side.
  std::size_t count = 0;
  std::size_t capacity = 0;  ///< In elements, or in buckets for a hash table.
};

struct Type {
  /// The data of a record, without its handles, or the elements of a tuple.
  constexpr std::span<const Field> fields() const { return {first_field, field_count}; }
  constexpr std::span<const Enumerator> enumerators() const {
    return {first_enumerator, enumerator_count};
  }
  constexpr bool is_scalar() const { return kind < Kind::optional; }

  Kind kind = Kind::record;
  Storage storage = Storage::in_place;
  bool has_destructor = false;
  std::string_view name;
  std::size_t size = 0;
  std::size_t alignment = 0;

  /// What a container or optional holds, what `save` returns, or the number inside an enumeration,
  /// a duration or a time point.
  const Type* element = nullptr;
  const Type* key = nullptr;
  std::int64_t nanoseconds_per_tick = 0;

  const Field* first_field = nullptr;
  std::size_t field_count = 0;
  RequiredFields* required = nullptr;
  const Enumerator* first_enumerator = nullptr;
  std::size_t enumerator_count = 0;

  // Records, tuples and converted types. `construct` leaves alone what has no initialiser.
  void (*construct)(void* memory) = nullptr;
  void (*destroy)(void* value) = nullptr;
  /// Set for a record that has rules.
  void (*constrain)(RuleSink sink) = nullptr;

  // Containers and optionals. `each` is null where `extent` gives the data.
  Extent (*extent)(const void* container) = nullptr;
  void (*each)(const void* container, Visitor visit) = nullptr;
  void (*clear)(void* container) = nullptr;
  void (*add)(void* container, Filler element) = nullptr;
  /// Gives the new entry's value, or null if the map has that key already.
  void* (*add_key)(void* map, Filler key) = nullptr;
  /// Set for a Patch, which is otherwise an optional.
  bool (*is_absent)(const void* patch) = nullptr;

  // Converted types.
  void (*save)(const void* value, Visitor visit) = nullptr;
  void (*load)(void* value, Filler saved) = nullptr;
};

}  // namespace gyre::reflect
