// Reads the result and parameter types of a function, a lambda or a method.
#pragma once

namespace gyre::detail {

template <bool IsConst, class Returned, class... Parameters>
struct Signature {
  static constexpr bool is_const = IsConst;
  using Result = Returned;
};

template <class Result, class... Parameters>
Signature<true, Result, Parameters...> signature_of(Result (*)(Parameters...));

template <class Result, class Class, class... Parameters>
Signature<false, Result, Parameters...> signature_of(Result (Class::*)(Parameters...));

template <class Result, class Class, class... Parameters>
Signature<true, Result, Parameters...> signature_of(Result (Class::*)(Parameters...) const);

template <class Callable>
auto signature_of(const Callable&) -> decltype(signature_of(&Callable::operator()));

}  // namespace gyre::detail
