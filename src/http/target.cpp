#include <fmt/core.h>

#include <gyre/core/error.hpp>
#include <gyre/http/target.hpp>

#include "http/location.hpp"
#include "reflect/plain.hpp"

namespace gyre::http {

std::string Target::spell(const reflect::Type& type, const void* value) {
  Buffer text;
  reflect::unwrap(type, value, [&](const reflect::Type& inner, const void* held) {
    if (inner.kind == reflect::Kind::boolean) {
      text.append(*static_cast<const bool*>(held) ? "true" : "false");
    } else {
      reflect::write_plain(inner, held, text);
    }
  });
  return std::string(text.view());
}

std::string Target::fill(std::string_view pattern, std::initializer_list<std::string> values) {
  static constexpr ByteSet unreserved("-._~");
  std::string text;
  std::string_view rest = pattern;
  std::size_t filled = 0;
  for (const std::string& value : values) {
    const std::size_t place = rest.find("{}");
    if (place == std::string_view::npos) {
      break;
    }
    text += rest.substr(0, place);
    rest.remove_prefix(place + 2);
    // Escapes would not help: servers decode "%2e%2e" before they resolve it.
    if (!text.contains('?') && (value.empty() || value == "." || value == "..")) {
      throw Error(Code::invalid_argument, fmt::format(R"("{}" cannot be part of a path)", value));
    }
    append_escaped(text, value, unreserved);
    ++filled;
  }
  if (filled != values.size() || rest.contains("{}")) {
    throw Error(Code::internal,
                fmt::format(R"(the target "{}" needs one "{{}}" for each of its {} values)",
                            pattern, values.size()));
  }
  return text += rest;
}

}  // namespace gyre::http
