// `gyre scan-awaits`, which gyre_add_module runs. GCC 16 carries out a `co_await` that follows `?`,
// `&&` or `||` even where that operator should skip it, except in the condition of an `if`.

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

/// Follows the brackets that a token is in, and the operators before it in each.
class Nesting {
 public:
  bool may_be_skipped() const {
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      if (level->follows_choice || (level->follows_logic && level->kind != Kind::condition)) {
        return true;
      }
      if (level->kind == Kind::block) {
        break;
      }
    }
    return false;
  }

  void take(std::string_view token) {
    Level& level = levels_.back();
    if (is_among(token, {"(", "[", "{"})) {
      levels_.push_back({kind_of(token)});
    } else if (is_among(token, {")", "]", "}"}) && levels_.size() > 1) {
      const bool ends_statement = level.kind == Kind::block;
      levels_.pop_back();
      levels_.back() = ends_statement ? Level{levels_.back().kind} : levels_.back();
    } else if (is_among(token, {";", ","})) {
      level = {level.kind};
    } else if (is_among(token, {"=", ":"})) {
      // Any "&&" was that of a reference.
      level.follows_logic = false;
    } else {
      level.follows_choice = level.follows_choice || token == "?";
      level.follows_logic = level.follows_logic || is_among(token, {"&&", "||", "and", "or"});
    }
    previous_ = token;
  }

 private:
  enum class Kind { block, condition, other };

  struct Level {
    Kind kind = Kind::block;
    bool follows_choice = false;
    bool follows_logic = false;
  };

  Kind kind_of(std::string_view bracket) const {
    if (bracket == "{") {
      const bool is_name =
          is_word_letter(previous_[0]) &&
          !is_among(previous_, {"else", "do", "try", "const", "mutable", "noexcept", "override"});
      return is_name || is_among(previous_, {"(", ",", "=", "?"}) ? Kind::other : Kind::block;
    }
    const bool is_grouping =
        levels_.back().kind == Kind::condition && is_among(previous_, {"(", "!", "&&", "||"});
    return bracket == "(" && (previous_ == "if" || is_grouping) ? Kind::condition : Kind::other;
  }

  std::vector<Level> levels_{1};
  std::string_view previous_ = ";";
};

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
    const std::string_view token = rest.substr(0, token_size(rest));
    rest.remove_prefix(token.size());
    line += std::ranges::count(token, '\n');
    if (token[0] <= ' ' || token.starts_with("//") || token.starts_with("/*")) {
      continue;
    }
    if (previous == "include" && token[0] == '"') {
      is_safe = scan(file.parent_path() / token.substr(1, token.size() - 2), seen) && is_safe;
    } else if (token == "co_await" && nesting.may_be_skipped()) {
      fmt::print(stderr,
                 "{}:{}: error: write this with an if: GCC carries out a co_await after ?, && or "
                 "|| even where that should be skipped\n",
                 file.native(), line);
      is_safe = false;
    }
    nesting.take(previous = token);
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
