// The few operations that only a user's own file can compile. Descriptors point to them.
#pragma once

#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#include <gyre/reflect/descriptor.hpp>
#include <gyre/reflect/rules.hpp>
#include <gyre/reflect/shapes.hpp>

namespace gyre::reflect::detail {

template <class T>
void construct(void* memory) {
  ::new (memory) T;
}

template <class T>
void destroy(void* value) {
  static_cast<T*>(value)->~T();
}

template <class T>
consteval Storage storage_of() {
  if constexpr (Array<T> || Optional<T>) {
    return Storage::in_place;
  } else if constexpr (requires(T& container) { container.flip(); }) {
    return Storage::bits;
  } else if constexpr (requires(T& container) { container.data(); }) {
    return Storage::contiguous;
  } else if constexpr (requires { typename T::hasher; }) {
    return Storage::hash_table;
  } else if constexpr (requires { typename T::key_type; }) {
    return Storage::tree;
  } else if constexpr (requires(T& container) { container[0]; }) {
    return Storage::blocks;
  } else {
    return Storage::list;
  }
}

template <class T>
Extent extent(const void* erased) {
  const T& container = *static_cast<const T*>(erased);
  if constexpr (Optional<T>) {
    return container.has_value() ? Extent{&*container, 1} : Extent{};
  } else if constexpr (Array<T>) {
    return {container.data(), container.size()};
  } else if constexpr (storage_of<T>() == Storage::contiguous) {
    return {container.data(), container.size(), container.capacity()};
  } else if constexpr (storage_of<T>() == Storage::bits) {
    return {nullptr, container.size(), container.capacity()};
  } else if constexpr (storage_of<T>() == Storage::hash_table) {
    return {nullptr, container.size(), container.bucket_count()};
  } else {
    return {nullptr, container.size()};
  }
}

template <class T>
void each(const void* container, Visitor visit) {
  for (const typename T::value_type& element : *static_cast<const T*>(container)) {
    if constexpr (Map<T>) {
      visit(&element.first, &element.second);
    } else {
      visit(nullptr, &element);
    }
  }
}

template <class T>
void clear(void* container) {
  if constexpr (Optional<T>) {
    static_cast<T*>(container)->reset();
  } else {
    static_cast<T*>(container)->clear();
  }
}

template <class T>
void add(void* erased, Filler fill) {
  using Element = typename T::value_type;
  T& container = *static_cast<T*>(erased);
  if constexpr (Optional<T>) {
    // A bare emplace() is refused for a nested struct that has default member initialisers.
    fill(&container.emplace(Element{}));
  } else if constexpr (Set<T> || storage_of<T>() == Storage::bits) {
    Element element{};
    fill(&element);
    container.insert(container.end(), std::move(element));
  } else {
    fill(&container.emplace_back());
  }
}

template <class T>
void* add_key(void* map, Filler fill) {
  typename T::key_type key{};
  fill(&key);
  const auto [entry, is_new] = static_cast<T*>(map)->try_emplace(std::move(key));
  return is_new ? &entry->second : nullptr;
}

template <class T>
bool is_absent(const void* patch) {
  return static_cast<const T*>(patch)->is_absent();
}

template <class T>
void constrain(RuleSink sink) {
  static_assert(
      requires(Rules<T> rules) { T::constrain(rules); },
      "Declare it as: static void constrain(gyre::Rules<Struct> rules).");
  Rules<T> rules(sink);
  T::constrain(rules);
}

template <class T>
using Saved = std::remove_cvref_t<decltype(std::declval<const T&>().save())>;

template <class T>
void save(const void* value, Visitor visit) {
  const Saved<T>& saved = static_cast<const T*>(value)->save();
  visit(nullptr, &saved);
}

template <class T>
void load(void* value, Filler fill) {
  Saved<T> saved{};
  fill(&saved);
  *static_cast<T*>(value) = T::load(std::move(saved));
}

}  // namespace gyre::reflect::detail
