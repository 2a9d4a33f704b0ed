// What a struct's fields have to satisfy beyond their types. The struct lists its rules in
// `static void constrain(gyre::Rules<Struct> rules)`, which is called whenever they are needed.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include <gyre/reflect/descriptor.hpp>
#include <gyre/reflect/fields.hpp>
#include <gyre/reflect/secret.hpp>
#include <gyre/reflect/shapes.hpp>

namespace gyre {
namespace reflect {

/// Valid during the call that it is given to.
struct Rule {
  enum class Measure : std::uint8_t { range, length, count, value_check, record_check };

  /// Of the field in its record.
  std::size_t offset = 0;
  /// How many containers down from the field it applies.
  unsigned depth = 0;
  Measure measure = Measure::range;
  /// Wide enough for any integer.
  long double least = 0;
  long double most = 0;
  /// For a check, which is given the value or the whole record, and says whether it is good.
  std::string_view problem = {};
  const Callback<const void*, bool*>* check = nullptr;
};

namespace detail {

template <class T>
struct Present {
  using Type = T;
};
template <Optional T>
struct Present<T> : Present<typename T::value_type> {};

template <class Subject, class Predicate>
void list_check(RuleSink sink, Rule rule, const Predicate& is_good) {
  const auto typed = [&](const void* subject, bool* verdict) {
    *verdict = is_good(*static_cast<const Subject*>(subject));
  };
  const Callback<const void*, bool*> check(typed);
  rule.check = &check;
  sink(rule);
}

}  // namespace detail
}  // namespace reflect

/// The rules of one field. Bounds are inclusive. An optional that is empty meets them all.
template <class Field>
class FieldRules {
  using Value = typename reflect::detail::Present<Field>::Type;
  using Measure = reflect::Rule::Measure;

 public:
  FieldRules(reflect::RuleSink sink, std::size_t offset, unsigned depth)
      : sink_(sink), offset_(offset), depth_(depth) {}

  FieldRules range(Value least, Value most = std::numeric_limits<Value>::max()) const {
    static_assert(std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>,
                  "Use range for a number, length for a string, count for a container, or check.");
    return bound(Measure::range, least, most);
  }

  /// In Unicode code points.
  FieldRules length(std::size_t least, std::size_t most = SIZE_MAX) const {
    static_assert(std::is_same_v<Value, std::string> || std::is_same_v<Value, Secret>,
                  "Use length for a string, range for a number, count for a container, or check.");
    return bound(Measure::length, least, most);
  }

  FieldRules count(std::size_t least, std::size_t most = SIZE_MAX) const {
    static_assert(reflect::detail::Container<Value>,
                  "Use count for a container, length for a string, range for a number, or check.");
    return bound(Measure::count, least, most);
  }

  /// `problem` reads on from the field's name, as in "must be even".
  template <class Predicate>
  FieldRules check(std::string_view problem, const Predicate& is_good) const {
    reflect::detail::list_check<Value>(
        sink_, {offset_, depth_, Measure::value_check, 0, 0, problem}, is_good);
    return *this;
  }

  /// The rules of each element of a container, or each value of a map.
  auto each() const {
    static_assert(reflect::detail::Container<Value>, "Use each for a container.");
    if constexpr (reflect::detail::Map<Value>) {
      return FieldRules<typename Value::mapped_type>(sink_, offset_, depth_ + 1);
    } else {
      return FieldRules<typename Value::value_type>(sink_, offset_, depth_ + 1);
    }
  }

 private:
  FieldRules bound(Measure measure, long double least, long double most) const {
    sink_({offset_, depth_, measure, least, most});
    return *this;
  }

  reflect::RuleSink sink_;
  std::size_t offset_;
  unsigned depth_;
};

template <class Record>
class Rules {
 public:
  explicit Rules(reflect::RuleSink sink) : sink_(sink) {}

  template <class Field>
  FieldRules<Field> operator()(Field Record::* field) const {
    return {sink_, offset_of(field), 0};
  }

  /// A rule between fields, which blames `field`. `is_good` is given the whole struct.
  template <class Field, class Predicate>
  void check(Field Record::* field, std::string_view problem, const Predicate& is_good) const {
    reflect::detail::list_check<Record>(
        sink_, {offset_of(field), 0, reflect::Rule::Measure::record_check, 0, 0, problem}, is_good);
  }

 private:
  template <class Field>
  static std::size_t offset_of(Field Record::* field) {
    static_assert(!reflect::Handle<Field>, "Give rules to data, not to a handle.");
    const Record& record = reflect::detail::outline<Record>.object;
    return reinterpret_cast<const char*>(&(record.*field)) - reinterpret_cast<const char*>(&record);
  }

  reflect::RuleSink sink_;
};

}  // namespace gyre
