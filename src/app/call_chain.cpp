#include "app/call_chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reflect/wording.hpp"

namespace gyre {
namespace {

void append_piece(std::string& out, std::string_view piece) {
  out.push_back(static_cast<char>(piece.size() & 0xff));
  out.push_back(static_cast<char>(piece.size() >> 8));
  out.append(piece);
}

std::string_view take_piece(std::string_view& rest) {
  if (rest.size() < 2) {
    rest = {};
    return {};
  }
  const std::size_t size =
      static_cast<unsigned char>(rest[0]) | (static_cast<unsigned char>(rest[1]) << 8);
  const std::string_view piece = rest.substr(2, size);
  rest.remove_prefix(2 + piece.size());
  return piece;
}

}  // namespace

template <class Visit>
void CallChain::for_each(Visit visit) const {
  for (std::string_view rest = encoded_; !rest.empty();) {
    const std::string_view type = take_piece(rest);
    visit(type, take_piece(rest));
  }
}

std::string CallChain::extended(std::string_view type, std::string_view key) const {
  std::string longer(encoded_);
  append_piece(longer, type);
  append_piece(longer, key);
  return longer;
}

bool CallChain::contains(std::string_view type, std::string_view key) const {
  bool is_found = false;
  for_each([&](std::string_view link_type, std::string_view link_key) {
    is_found = is_found || (link_type == type && link_key == key);
  });
  return is_found;
}

std::size_t CallChain::length() const {
  std::size_t count = 0;
  for_each([&](std::string_view, std::string_view) { ++count; });
  return count;
}

std::string CallChain::describe() const {
  std::string text;
  for_each([&](std::string_view type, std::string_view key) {
    text += (text.empty() ? "" : " -> ") + describe_session(type, key);
  });
  return text;
}

std::string describe_session(std::string_view type, std::string_view key) {
  constexpr std::size_t longest = 64;
  return fmt::format(R"({}["{}{}"])", type, reflect::valid_text(key, longest),
                     key.size() > longest ? "..." : "");
}

}  // namespace gyre
