#include <fmt/core.h>

#include <gyre/core/error.hpp>
#include <gyre/http/cookie.hpp>

#include "http/location.hpp"
#include "http/syntax.hpp"

namespace gyre::http {
namespace {

// RFC 6265 4.1.1, less the percent sign.
constexpr ByteSet value_bytes("!#$&'()*+-./:<=>?@[]^_`{|}~");
constexpr ByteSet path_bytes("!$%&'()*+,-./:=@_~");
constexpr ByteSet domain_bytes("-.");
constexpr std::size_t most_bytes = 4096;

const char* problem_with(const Cookie& cookie, std::size_t size) {
  if (!is_token(cookie.name)) {
    return "needs a name of letters, digits and simple punctuation";
  }
  if (!cookie.path.starts_with('/') || !path_bytes.contains_all(cookie.path) ||
      !domain_bytes.contains_all(cookie.domain)) {
    return "has a malformed path or domain";
  }
  if (size > most_bytes) {
    return "is longer than the 4096 bytes that browsers keep";
  }
  const bool is_for_host = cookie.name.starts_with("__Host-");
  if (!cookie.secure &&
      (cookie.same_site == SameSite::none || is_for_host || cookie.name.starts_with("__Secure-"))) {
    return "has to be secure, given its name or SameSite::none";
  }
  if (is_for_host && (cookie.path != "/" || !cookie.domain.empty())) {
    return R"(has to have the path "/" and no domain, given its name)";
  }
  return nullptr;
}

}  // namespace

Header Cookie::header() const {
  std::string text = name + '=';
  append_escaped(text, value, value_bytes);
  if (const char* problem = problem_with(*this, text.size() - 1)) {
    throw Error(Code::internal, fmt::format(R"(the cookie "{}" {})", name, problem));
  }
  text += "; Path=" + path;
  if (!domain.empty()) {
    text += "; Domain=" + domain;
  }
  if (max_age) {
    // Browsers keep none for longer.
    const Duration span = std::clamp<Duration>(*max_age, {}, std::chrono::days(400));
    text += fmt::format("; Max-Age={}", std::chrono::ceil<std::chrono::seconds>(span).count());
  }
  constexpr std::array same_site_names{"Strict", "Lax", "None"};
  text += fmt::format("{}{}; SameSite={}", secure ? "; Secure" : "", http_only ? "; HttpOnly" : "",
                      same_site_names.at(static_cast<std::size_t>(same_site)));
  return {"Set-Cookie", std::move(text)};
}

}  // namespace gyre::http
