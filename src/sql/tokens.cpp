#include "sql/tokens.hpp"

#include <algorithm>

#include "reflect/wording.hpp"

namespace gyre::sql {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

bool is_in_name(char byte) {
  return is_letter(byte) || (byte >= '0' && byte <= '9');
}

bool is_space(char byte) {
  return static_cast<unsigned char>(byte) <= ' ';
}

std::size_t end_of(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t found = text.find(closer, from);
  return found != npos ? found + closer.size() : text.size();
}

// Each of these gives the length of what the text starts with, or 0 if that is something else.

std::size_t measure_comment(std::string_view text, Dialect dialect) {
  const bool is_mariadb = dialect == Dialect::mariadb;
  // There, "1--1" is a subtraction.
  if ((text.starts_with("--") && (!is_mariadb || text.size() == 2 || is_space(text[2]))) ||
      (is_mariadb && text.starts_with('#'))) {
    return end_of(text, "\n", 0);
  }
  if (!text.starts_with("/*")) {
    return 0;
  }
  std::size_t size = 2;
  for (int depth = 1; depth > 0 && size < text.size();) {
    const bool opens = dialect == Dialect::postgresql && text.substr(size).starts_with("/*");
    const bool closes = text.substr(size).starts_with("*/");
    depth += static_cast<int>(opens) - static_cast<int>(closes);
    size += opens || closes ? 2 : 1;
  }
  return size;
}

std::size_t measure_between(std::string_view text, bool has_backslashes) {
  for (std::size_t index = 1; index < text.size(); ++index) {
    const bool is_closer = text[index] == text[0];
    if ((has_backslashes && text[index] == '\\') ||
        (is_closer && index + 1 < text.size() && text[index + 1] == text[0])) {
      ++index;
    } else if (is_closer) {
      return index + 1;
    }
  }
  return text.size();
}

std::size_t measure_dollar_quoted(std::string_view text) {
  const auto* const tag_end = std::find_if_not(text.begin() + 1, text.end(), is_in_name);
  if (tag_end == text.end() || *tag_end != '$' || (text[1] != '$' && !is_letter(text[1]))) {
    return 0;
  }
  const std::string_view tag(text.begin(), tag_end + 1);
  return end_of(text, tag, tag.size());
}

std::size_t measure_quoted(std::string_view text, Dialect dialect) {
  const bool is_postgresql = dialect == Dialect::postgresql;
  if (text[0] == '\'' || text[0] == '"') {
    return measure_between(text, dialect == Dialect::mariadb);
  }
  if (is_postgresql && (text.starts_with("E'") || text.starts_with("e'"))) {
    return 1 + measure_between(text.substr(1), true);
  }
  if (is_postgresql) {
    return text[0] == '$' ? measure_dollar_quoted(text) : 0;
  }
  if (text[0] == '`') {
    return measure_between(text, false);
  }
  return dialect == Dialect::sqlite && text[0] == '[' ? end_of(text, "]", 1) : 0;
}

Token first_token(std::string_view text, Dialect dialect) {
  if (const std::size_t size = measure_quoted(text, dialect); size > 0) {
    return {Token::Kind::quoted, text.substr(0, size)};
  }
  if (is_in_name(text[0])) {
    const auto goes_on = [](char byte) { return is_in_name(byte) || byte == '$'; };
    return {Token::Kind::word, {text.begin(), std::ranges::find_if_not(text, goes_on)}};
  }
  if (dialect == Dialect::postgresql && text.starts_with("??")) {
    return {Token::Kind::escaped_mark, text.substr(0, 2)};
  }
  return {text[0] == '?' ? Token::Kind::placeholder : Token::Kind::symbol, text.substr(0, 1)};
}

}  // namespace

bool Token::is(std::string_view wanted) const {
  return reflect::equal_ignoring_case(text, wanted);
}

std::vector<Token> tokenise(std::string_view text, Dialect dialect) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    std::size_t size = is_space(text[0]) ? 1 : measure_comment(text, dialect);
    if (size == 0) {
      size = tokens.emplace_back(first_token(text, dialect)).text.size();
    }
    text.remove_prefix(size);
  }
  return tokens;
}

}  // namespace gyre::sql
