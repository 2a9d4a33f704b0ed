// `type_of<T>()`: the descriptor of a type, built at compile time. docs/data.md lists the types.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <gyre/reflect/bytes.hpp>
#include <gyre/reflect/descriptor.hpp>
#include <gyre/reflect/fields.hpp>
#include <gyre/reflect/names.hpp>
#include <gyre/reflect/operations.hpp>
#include <gyre/reflect/secret.hpp>
#include <gyre/reflect/shapes.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre::reflect {

/// Looks at T alone. What T holds is checked by `type_of`.
template <class T>
concept Reflectable = std::is_same_v<T, std::remove_cvref_t<T>> && !Handle<T> &&
                      (detail::Number<T> || std::is_enum_v<T> || std::is_same_v<T, std::string> ||
                       detail::Record<T> || detail::Tuple<T> || detail::Optional<T> ||
                       std::is_same_v<T, Secret> || detail::Span<T> || detail::Moment<T> ||
                       detail::Converted<T> || detail::Map<T> || detail::Set<T> || detail::List<T>);

/// An enumerator is known by name only if its value lies between these two.
inline constexpr int lowest_enumerator = -16;
inline constexpr int highest_enumerator = 255;

namespace detail {

template <class T>
consteval Type describe();

// A recursive struct works because building this takes only the addresses of other descriptors.
template <class T>
inline constexpr Type descriptor = describe<T>();

template <class T>
inline constinit RequiredFields required_fields;

template <class Item, std::size_t Capacity>
struct Table {
  Item items[Capacity + 1]{};
  std::size_t count = 0;

  constexpr void add(const Item& item) { items[count++] = item; }
};

// A constant cannot subtract these addresses, but it can compare them.
consteval std::size_t distance(const char* bytes, std::size_t size, const void* field) {
  std::size_t low = 0;
  for (std::size_t high = size; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (static_cast<const void*>(bytes + middle) < field) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <class T, std::size_t Index, class Fields>
consteval void add_field(Fields& fields) {
  if constexpr (Tuple<T>) {
    fields.add({{},
                &descriptor<std::tuple_element_t<Index, T>>,
                distance(outline<T>.bytes, sizeof(T), &std::get<Index>(outline<T>.object))});
  } else {
    using Member = std::remove_reference_t<decltype(field_at<Index>(std::declval<T&>()))>;
    if constexpr (!Handle<Member>) {
      fields.add({field_name<T, Index>(), &descriptor<Member>,
                  distance(outline<T>.bytes, sizeof(T), &field_at<Index>(outline<T>.object))});
    }
  }
}

template <class T, std::size_t... Index>
consteval auto list_fields(std::index_sequence<Index...> /*indices*/) {
  Table<Field, sizeof...(Index)> fields;
  (add_field<T, Index>(fields), ...);
  return fields;
}

template <class T, std::size_t Count>
inline constexpr Table<Field, Count> fields_of = list_fields<T>(std::make_index_sequence<Count>{});

// One signature spells every candidate, as "{E::a, E::b, (E)2}", which costs the compiler far less
// than a function for each.
template <class T, int Lowest, int... Index>
consteval auto find_enumerators(std::integer_sequence<int, Index...> /*indices*/) {
  using Integer = std::underlying_type_t<T>;
  const std::string_view all =
      spell_values<__builtin_bit_cast(T, static_cast<Integer>(Lowest + Index))...>();
  Table<Enumerator, sizeof...(Index)> found;
  int value = Lowest;
  // An enum inside a template or a function has commas in its own name.
  int depth = 0;
  for (const char *at = all.data() + 1, *last = all.end() - 1; at <= last; ++at) {
    const char letter = *at;
    if (at == last || (letter == ',' && depth == 0)) {
      const std::string_view name = last_word(at);
      if (name[0] < '0' || name[0] > '9') {
        found.add({without_escape(name), value});
      }
      ++value;
    } else if (letter == '<' || letter == '(') {
      ++depth;
    } else if (letter == '>' || letter == ')') {
      --depth;
    }
  }
  return found;
}

/// The nearest to `Bound` that the enum can hold. With no fixed type, it has only the bits it
/// needs.
template <class T, int Bound>
consteval int within_enum() {
  using Integer = std::underlying_type_t<T>;
  if constexpr (Bound == 0 || requires {
                  requires static_cast<int>(static_cast<Integer>(Bound)) == Bound &&
                                   (Bound > 0 || std::is_signed_v<Integer>);
                  typename std::integral_constant<T, static_cast<T>(Bound)>;
                }) {
    return Bound;
  } else {
    return within_enum<T, Bound / 2>();
  }
}

template <class T>
consteval auto list_enumerators() {
  constexpr int lowest = within_enum<T, lowest_enumerator>();
  constexpr int highest = within_enum<T, highest_enumerator>();
  constexpr auto found =
      find_enumerators<T, lowest>(std::make_integer_sequence<int, highest - lowest + 1>{});
  static_assert(found.count > 0, "Give this enum's enumerators values from -16 to 255.");
  Table<Enumerator, found.count> trimmed;
  while (trimmed.count < found.count) {
    trimmed.add(found.items[trimmed.count]);
  }
  return trimmed;
}

template <class T>
inline constexpr auto enumerators_of = list_enumerators<T>();

template <class T>
consteval void describe_container(Type& type) {
  type.storage = storage_of<T>();
  type.extent = extent<T>;
  if constexpr (storage_of<T>() != Storage::in_place && storage_of<T>() != Storage::contiguous) {
    type.each = each<T>;
  }
  if constexpr (Map<T>) {
    static_assert(Key<typename T::key_type>,
                  "Key this map by std::string, an integer or an enum, or use a vector of pairs.");
    type.kind = Kind::map;
    type.key = &descriptor<typename T::key_type>;
    type.element = &descriptor<typename T::mapped_type>;
    type.clear = clear<T>;
    type.add_key = add_key<T>;
  } else if constexpr (Array<T>) {
    type.kind = Kind::array;
    type.element = &descriptor<typename T::value_type>;
  } else {
    type.kind = Optional<T> ? Kind::optional : Kind::sequence;
    type.element = &descriptor<typename T::value_type>;
    type.clear = clear<T>;
    type.add = add<T>;
  }
  if constexpr (is_instance<T, Patch>) {
    type.is_absent = is_absent<T>;
  }
}

template <class T, std::size_t Count>
consteval void describe_fields(Type& type) {
  type.first_field = fields_of<T, Count>.items;
  type.field_count = fields_of<T, Count>.count;
}

template <class T>
consteval void describe_class(Type& type) {
  if constexpr (Converted<T>) {
    type.kind = Kind::converted;
    type.element = &descriptor<Saved<T>>;
    type.save = save<T>;
    type.load = load<T>;
  } else if constexpr (Tuple<T>) {
    type.kind = Kind::tuple;
    describe_fields<T, std::tuple_size_v<T>>(type);
  } else {
    type.kind = Kind::record;
    type.required = &required_fields<T>;
    describe_fields<T, field_count<T>>(type);
    if constexpr (requires { &T::constrain; }) {
      type.constrain = constrain<T>;
    }
  }
  static_assert(
      requires { T{}; }, "Give this type, and each of its fields, a default constructor.");
  type.construct = construct<T>;
  type.destroy = destroy<T>;
}

template <class T>
consteval Type describe() {
  Type type{.has_destructor = !__is_trivially_destructible(T),
            .name = type_name<T>(),
            .size = sizeof(T),
            .alignment = alignof(T)};
  if constexpr (!Reflectable<T>) {
    static_assert(false,
                  "Use a type that owns its data: a number, enum, std::string, standard container "
                  "or plain struct, not a pointer, view, reference or const. Any other class "
                  "needs `Saved save() const` and `static T load(Saved)`.");
  } else if constexpr (std::is_same_v<T, bool>) {
    type.kind = Kind::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    type.kind = Kind::floating;
  } else if constexpr (std::is_integral_v<T>) {
    type.kind = std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
  } else if constexpr (std::is_enum_v<T>) {
    type.kind = Kind::enumeration;
    type.element = &descriptor<std::underlying_type_t<T>>;
    type.first_enumerator = enumerators_of<T>.items;
    type.enumerator_count = enumerators_of<T>.count;
  } else if constexpr (std::is_same_v<T, std::string>) {
    type.kind = Kind::string;
  } else if constexpr (std::is_same_v<T, Path>) {
    type.kind = Kind::path;
  } else if constexpr (std::is_same_v<T, Secret>) {
    type.kind = Kind::secret;
  } else if constexpr (std::is_same_v<T, Bytes>) {
    type.kind = Kind::bytes;
  } else if constexpr (std::is_same_v<T, ByteSize>) {
    type.kind = Kind::byte_size;
  } else if constexpr (Span<T> || Moment<T>) {
    type.kind = Span<T> ? Kind::duration : Kind::time_point;
    type.element = &descriptor<typename T::rep>;
    type.nanoseconds_per_tick = std::ratio_divide<typename T::period, std::nano>::num;
  } else if constexpr (Converted<T> || Tuple<T> || (Record<T> && !Array<T>)) {
    describe_class<T>(type);
  } else {
    describe_container<T>(type);
  }
  return type;
}

}  // namespace detail

template <class T>
constexpr const Type& type_of() {
  return detail::descriptor<std::remove_const_t<T>>;
}

}  // namespace gyre::reflect
