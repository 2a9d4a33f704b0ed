#include "sql/statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sql/tokens.hpp"

namespace gyre::sql {
namespace {

constexpr std::array reading_starts{"select", "with", "values"};
constexpr std::array writing_words{"insert", "update", "delete", "merge", "into", "share", "lock"};
constexpr std::array control_starts{"begin",    "start", "commit",    "end",
                                    "rollback", "abort", "savepoint", "release"};

// What may stand before a parenthesis in a plain read: keywords, and functions with no effects.
constexpr std::array harmless_before_parenthesis{
    "select", "from",   "where",  "join",     "on",       "using", "and",   "or",    "not",
    "in",     "exists", "any",    "all",      "as",       "by",    "when",  "then",  "else",
    "union",  "values", "having", "over",     "filter",   "cast",  "count", "sum",   "min",
    "max",    "avg",    "abs",    "coalesce", "nullif",   "lower", "upper", "round", "length",
    "substr", "trim",   "least",  "greatest", "distinct", "now"};

bool is_among(const Token& token, std::span<const char* const> words) {
  return std::ranges::any_of(words, [&](const char* word) { return token.is(word); });
}

bool calls_unknown_function(std::span<const Token> tokens) {
  return std::ranges::adjacent_find(tokens, [](const Token& name, const Token& next) {
           const bool is_name = name.kind == Token::Kind::word || name.kind == Token::Kind::quoted;
           return next.is("(") && is_name && !is_among(name, harmless_before_parenthesis);
         }) != tokens.end();
}

}  // namespace

Statement Statement::parse(std::string_view given, Dialect dialect) {
  const std::vector<Token> tokens = tokenise(given, dialect);
  Statement statement;
  std::size_t copied = 0;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const std::size_t offset = token.text.data() - given.data();
    const bool is_mark = token.kind == Token::Kind::placeholder;
    if (is_mark) {
      statement.marks.push_back(
          {offset, index >= 3 && tokens[index - 3].is("not") && tokens[index - 2].is("in")});
    }
    if (dialect == Dialect::postgresql && (is_mark || token.kind == Token::Kind::escaped_mark)) {
      statement.text += given.substr(copied, offset - copied);
      // The spaces keep it from joining a word, as in "LIMIT?".
      statement.text += is_mark ? fmt::format(" ${} ", statement.marks.size()) : "?";
      copied = offset + token.text.size();
    }
  }
  statement.text += given.substr(copied);
  if (!tokens.empty()) {
    statement.is_control = is_among(tokens.front(), control_starts);
    statement.is_read = is_among(tokens.front(), reading_starts) &&
                        std::ranges::none_of(tokens, [](const Token& token) {
                          return is_among(token, writing_words);
                        });
    statement.is_plain_read = statement.is_read && !calls_unknown_function(tokens);
    statement.may_write =
        !(dialect == Dialect::sqlite ? statement.is_read : statement.is_plain_read);
  }
  return statement;
}

}  // namespace gyre::sql
