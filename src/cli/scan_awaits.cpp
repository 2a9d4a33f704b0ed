// `gyre scan-awaits`, which gyre_add_module runs. In an expression that has a `co_await`, GCC 16
// carries out parts that `?`, `&&` or `||` should skip: awaits, and whatever makes a temporary.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/commands.hpp"
#include "reflect/setting.hpp"

namespace gyre::cli {
namespace {

bool is_among(std::string_view token, std::initializer_list<std::string_view> tokens) {
  return std::ranges::contains(tokens, token);
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::size_t size_through(std::string_view text, std::string_view end, std::size_t from) {
  return std::min(text.size() - end.size(), text.find(end, from)) + end.size();
}

// Comments and blanks count as tokens.
std::size_t token_size(std::string_view text) {
  if (text.starts_with("//") || text.starts_with("/*")) {
    return size_through(text, text[1] == '/' ? "\n" : "*/", 2);
  }
  std::size_t size = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0] && text[size] != '\n') {
      size += text[size] == '\\' ? 2 : 1;
    }
    return std::min(text.size(), size + 1);
  }
  if (!is_word_letter(text[0])) {
    return is_among(text.substr(0, 2), {"&&", "||", "::", "==", "!=", "<=", ">="}) ? 2 : 1;
  }
  const bool is_number = text[0] >= '0' && text[0] <= '9';
  while (size < text.size() && (is_word_letter(text[size]) || (is_number && text[size] == '\''))) {
    ++size;
  }
  const std::size_t open = text.substr(size - 1).starts_with("R\"") ? text.find('(', size) : 0;
  if (open == 0 || open == std::string_view::npos) {
    return size;
  }
  return size_through(text, fmt::format("){}\"", text.substr(size + 1, open - size - 1)), open);
}

/// Follows the brackets that a token is in, and what its expression has had so far.
class Nesting {
 public:
  /// True if this token makes its expression one that GCC may get wrong.
  bool take(std::string_view token, bool is_logic) {
    Level& level = levels_.back();
    Expression& expression = expressions_.back();
    const bool was_faulty = expression.is_faulty();
    expression.awaits = expression.awaits || (token == "co_await" && previous_ != "operator");
    expression.skips_work = expression.skips_work ||
                            (level.may_skip && is_among(token, {"(", "[", "{", "+", "co_await"}));
    const bool is_faulty = expression.is_faulty();

    level.may_skip = (level.may_skip || is_logic || token == "?") && !is_among(token, {",", ";"});
    if (token == ";" || (token == ")" && level.kind == Kind::head)) {
      expression = {};
    }
    if (is_among(token, {"(", "[", "{"})) {
      levels_.push_back({kind_of(token)});
      expressions_.resize(expressions_.size() + (levels_.back().kind == Kind::block ? 1 : 0));
    } else if (is_among(token, {")", "]", "}"}) && levels_.size() > 1) {
      expressions_.resize(expressions_.size() - (level.kind == Kind::block ? 1 : 0));
      levels_.pop_back();
    }
    previous_ = token;
    return is_faulty && !was_faulty;
  }

 private:
  /// A head is that of an `if` or a loop.
  enum class Kind { block, head, other };

  struct Level {
    Kind kind = Kind::block;
    bool may_skip = false;
  };

  struct Expression {
    bool is_faulty() const { return awaits && skips_work; }

    bool awaits = false;
    bool skips_work = false;
  };

  Kind kind_of(std::string_view bracket) const {
    if (bracket != "{") {
      return is_among(previous_, {"if", "constexpr", "while", "for", "switch"}) ? Kind::head
                                                                                : Kind::other;
    }
    const bool is_name =
        is_word_letter(previous_[0]) &&
        !is_among(previous_, {"else", "do", "try", "const", "mutable", "noexcept", "override"});
    return is_name || is_among(previous_, {"(", ",", "=", "?"}) ? Kind::other : Kind::block;
  }

  std::vector<Level> levels_{1};
  /// One for each block.
  std::vector<Expression> expressions_{1};
  std::string_view previous_ = ";";
};

// The "&&" of a reference has a blank on one side, or no name after it.
bool is_logic(std::string_view token, char before, std::string_view rest) {
  return token == "&&" ? !rest.empty() && (before <= ' ') == (rest[0] <= ' ') &&
                             !std::string_view(".,)>[").contains(rest[0])
                       : is_among(token, {"||", "and", "or"});
}

// With the headers that it includes from its own folder or below.
bool scan(const std::filesystem::path& file, std::set<std::filesystem::path>& seen) {
  if (!std::filesystem::is_regular_file(file) ||
      !seen.insert(std::filesystem::canonical(file)).second) {
    return true;
  }
  const std::string text = reflect::read_file(file, "scan-awaits");
  bool is_safe = true;
  Nesting nesting;
  std::string_view previous;
  std::ptrdiff_t line = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t start = text.size() - rest.size();
    const std::string_view token = rest.substr(0, token_size(rest));
    rest.remove_prefix(token.size());
    line += std::ranges::count(token, '\n');
    if (token[0] <= ' ' || token.starts_with("//") || token.starts_with("/*")) {
      continue;
    }
    const char before = start == 0 ? ' ' : text[start - 1];
    if (previous == "include" && token[0] == '"') {
      is_safe = scan(file.parent_path() / token.substr(1, token.size() - 2), seen) && is_safe;
    } else if (nesting.take(token, is_logic(token, before, rest))) {
      fmt::print(stderr,
                 "{}:{}: error: move the ?, && or || out of this co_await's statement, or write it "
                 "with an if: GCC would carry out what it should skip\n",
                 file.native(), line);
      is_safe = false;
    }
    previous = token;
  }
  return is_safe;
}

}  // namespace

int scan_awaits(std::span<char*> files) {
  std::set<std::filesystem::path> seen;
  const auto is_faulty = [&](const char* file) { return !scan(file, seen); };
  return std::ranges::count_if(files, is_faulty) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace gyre::cli
