// A module's own settings: `gyre::Settings<Limits> limits;` reads the table [settings.limits] into
// a `Limits`. A missing, mistyped or unknown key refuses the module, with its line.
#pragma once

#include <gyre/app/handle.hpp>
#include <gyre/core/erased.hpp>

namespace gyre {
namespace detail {
const void* load_settings(const Injection& injection, const reflect::Type& type, Erased (*make)());
}

template <class T>
class Settings {
 public:
  using IsHandle = void;

  const T& operator*() const { return detail::injected(value_, "Settings"); }
  const T* operator->() const { return &**this; }

  static Settings inject(const Injection& injection) {
    Settings settings;
    settings.value_ = static_cast<const T*>(
        detail::load_settings(injection, reflect::type_of<T>(), [] { return Erased(new T{}); }));
    return settings;
  }

 private:
  const T* value_ = nullptr;
};

}  // namespace gyre
