// Cuts SQL into just enough of its tokens to find placeholders and keywords, past what is quoted or
// is a comment.
#pragma once

#include <string_view>
#include <vector>

#include <gyre/sql/sql.hpp>

namespace gyre::sql {

struct Token {
  enum class Kind { word, quoted, placeholder, escaped_mark, symbol };

  /// Whether it is this word, in any case, or this symbol.
  bool is(std::string_view wanted) const;

  Kind kind;
  /// A view of the statement.
  std::string_view text;
};

/// A quotation or comment that is not closed runs to the end.
std::vector<Token> tokenise(std::string_view text, Dialect dialect);

}  // namespace gyre::sql
