// `gyre::Use<Store> store;` is the implementation of the interface Store that the table [use.store]
// of gyre.toml chooses. A worker makes one for each such name, which any module may provide.
//
// An implementation is default-constructed, or is constructed from its member type `Settings`: a
// plain struct whose handles are filled in, and whose data comes from [use.store.<its name>].
#pragma once

#include <type_traits>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/core/erased.hpp>

namespace gyre {
namespace detail {

struct Provided {
  Erased object;
  void* as_interface;
};

/// The injection's name is that of the implementation's table.
using Provider = Provided (*)(const Injection& injection);

/// Where the object will be, once every module has said what it provides.
void* const* find_provided(const Injection& injection, std::string_view interface);
void read_provided_settings(const Injection& injection, const reflect::Type& type, void* settings);

template <class Interface, class Implementation>
Provided make_provided([[maybe_unused]] const Injection& injection) {
  static_assert(std::is_base_of_v<Interface, Implementation>,
                "Write provide<Interface, Implementation>, with an Implementation that derives "
                "from the Interface.");
  Implementation* object = nullptr;
  if constexpr (requires { typename Implementation::Settings; }) {
    typename Implementation::Settings settings{};
    read_provided_settings(injection, reflect::type_of<decltype(settings)>(), &settings);
    inject_handles(settings, injection);
    object = new Implementation(std::move(settings));
  } else {
    object = new Implementation();
  }
  return {Erased(object), static_cast<Interface*>(object)};
}

}  // namespace detail

/// It cannot be used inside `gyre_module` itself.
template <class Interface>
class Use {
 public:
  using IsHandle = void;

  Interface& operator*() const {
    return detail::injected(static_cast<Interface*>(detail::injected(slot_, "Use")), "Use");
  }
  Interface* operator->() const { return &**this; }

  static Use inject(const Injection& injection) {
    Use use;
    use.slot_ = detail::find_provided(injection, reflect::type_name<Interface>());
    return use;
  }

 private:
  void* const* slot_ = nullptr;
};

}  // namespace gyre
