// `gyre::Service<Quote> quote;` calls the Cmd that some module lists with `app.service<Quote>()`.
// The caller needs only the struct's declaration. The request and the reply are copied as JSON, and
// the Cmd runs under the caller's deadline and cancellation.
#pragma once

#include <gyre/app/cmd.hpp>
#include <gyre/app/session_type.hpp>

namespace gyre {
namespace detail {

/// Where the Cmd will be, once every module has listed its own.
const Cmd* const* find_service(const Injection& injection, std::string_view name);
Step<Buffer> call_service(const Cmd* const* slot, Buffer request);
bool is_service_here(const Cmd* const* slot);

template <class Reply>
Step<Reply> call_service_for(const Cmd* const* slot, Buffer request) {
  [[maybe_unused]] const Buffer reply = co_await call_service(slot, std::move(request));
  if constexpr (!std::is_void_v<Reply>) {
    co_return decode<Reply>(reply.view());
  }
}

template <class Result, class... Request>
struct ServiceCall {
  using Returned = std::remove_cvref_t<gyre::Awaited<Result>>;
  using Reply =
      std::conditional_t<std::is_convertible_v<Returned, std::string_view>, std::string, Returned>;

  static Step<Reply> start(const Cmd* const* slot, const std::remove_cvref_t<Request>&... request) {
    Buffer encoded;
    (encode(request, encoded), ...);
    return call_service_for<Reply>(slot, std::move(encoded));
  }
};

template <bool IsConst, class Result, class... Request>
ServiceCall<Result, Request...> service_call_of(Signature<IsConst, Result, Request...>);

}  // namespace detail

template <class Struct>
class Service {
 public:
  using IsHandle = void;

  /// Takes the Cmd's input struct, if it has one, and gives a Step of its result.
  template <class... Request>
  auto operator()(const Request&... request) const {
    using Call = decltype(detail::service_call_of(detail::signature_of(&Struct::operator())));
    return Call::start(slot_, request...);
  }

  /// Whether a call runs in this worker, and not on another node.
  bool is_here() const { return detail::is_service_here(slot_); }

  static Service inject(const Injection& injection) {
    Service service;
    service.slot_ = detail::find_service(injection, reflect::type_name<Struct>());
    return service;
  }

 private:
  const Cmd* const* slot_ = nullptr;
};

}  // namespace gyre
