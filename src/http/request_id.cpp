#include <fmt/core.h>

#include <gyre/http/request_id.hpp>

#include "core/random.hpp"
#include "http/http_exchange.hpp"
#include "http/syntax.hpp"

namespace gyre::http {
namespace {

bool is_plain_id(std::string_view text) {
  constexpr ByteSet id_bytes("-_.=:");
  constexpr std::size_t longest = 128;
  return !text.empty() && text.size() <= longest && id_bytes.contains_all(text);
}

// Unique, not secret.
std::string make_id() {
  return fmt::format("{:016x}{:016x}", draw_random(), draw_random());
}

}  // namespace

void RequestIds::operator()(Request request) const {
  HttpExchange& exchange = HttpExchange::of(request);
  Extras& extras = exchange.extras();
  if (extras.request_id.empty()) {
    const std::string_view given = request.header("x-request-id").value_or("");
    extras.request_id =
        is_plain_id(given) && exchange.is_from_proxy() ? std::string(given) : make_id();
    extras.add_header("X-Request-Id", extras.request_id);
  }
}

}  // namespace gyre::http
