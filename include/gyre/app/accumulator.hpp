// For a key that is too hot for one worker. Each worker adds to a `T` of its own, with no call and
// no wait, and soon has the Session of that key `merge` it.
#pragma once

#include <string>
#include <string_view>

#include <gyre/app/session_type.hpp>

namespace gyre {

/// The table [accumulator.NAME] in gyre.toml overrides these.
struct AccumulatorOptions {
  /// For how long a worker gathers before it merges.
  Duration every{100};
  /// How many keys may wait in one worker.
  std::size_t max_keys = 100'000;
};

namespace detail {

class Accumulation;

struct AccumulatorType {
  std::string_view name;
  Erased (*make)();
  Buffer (*as_arguments)(const void* part);
};

Accumulation* find_accumulation(const Injection& injection, const AccumulatorType& type,
                                AccumulatorOptions options);
void* find_part(Accumulation* accumulation, std::string_view key);

}  // namespace detail

/// `T` is a Session type that lists `void merge(const T& part)`.
template <class T>
class Accumulator {
 public:
  using IsHandle = void;

  Accumulator() = default;
  Accumulator(const AccumulatorOptions& options) : options_(options) {}

  /// This worker's part, valid until the caller next waits. Throws `overloaded` beyond `max_keys`.
  T& operator[](std::string_view key) const {
    return *static_cast<T*>(detail::find_part(accumulation_, key));
  }

  Accumulator inject(const Injection& injection) const {
    static_assert(
        requires(T whole, const T& part) { whole.merge(part); },
        "Give an Accumulator's type a method `void merge(const T& part)`.");
    static constexpr detail::AccumulatorType type{
        reflect::type_name<T>(), [] { return Erased(new T{}); },
        [](const void* part) {
          return detail::MethodTraits<&T::merge>::encode_arguments(*static_cast<const T*>(part));
        }};
    Accumulator made = *this;
    made.accumulation_ = detail::find_accumulation(injection, type, options_);
    return made;
  }

 private:
  AccumulatorOptions options_;
  detail::Accumulation* accumulation_ = nullptr;
};

}  // namespace gyre
