#include "sql/migration_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>

#include <gyre/core/error.hpp>

#include "net/digest.hpp"
#include "reflect/json_string.hpp"
#include "reflect/wording.hpp"
#include "sql/tokens.hpp"

namespace gyre::sql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view no_transaction = "-- gyre: no transaction";

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw gyre::Error(Code::invalid_argument, fmt::format("{} {}", path.native(), problem));
}

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    refuse(path, "cannot be read");
  }
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.contains('\0') || !reflect::is_utf8(text)) {
    refuse(path, "is not in UTF-8; save it as that");
  }
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark)) {
    text.erase(0, mark.size());
  }
  // A checkout on Windows must not change what is stored, or the checksum.
  std::string plain;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '\r' || text[index + 1] != '\n') {
      plain += text[index] == '\r' ? '\n' : text[index];
    }
  }
  return plain;
}

using Tokens = std::span<const Token>;

// The length of the statement at the front, with its semicolon, if it is only these words.
std::size_t measure_control(Tokens tokens, std::initializer_list<std::string_view> starts) {
  const auto is_start = [&](std::string_view word) { return tokens.front().is(word); };
  if (tokens.empty() || std::ranges::none_of(starts, is_start)) {
    return 0;
  }
  const std::size_t words =
      tokens.size() > 1 && (tokens[1].is("transaction") || tokens[1].is("work")) ? 2 : 1;
  return words == tokens.size() ? words : tokens[words].is(";") ? words + 1 : 0;
}

// What is left once a BEGIN and a COMMIT around it all are taken off.
Tokens unwrap(const fs::path& path, Tokens tokens) {
  const std::size_t opening = measure_control(tokens, {"begin", "start"});
  for (std::size_t index = opening; index < tokens.size(); ++index) {
    const bool is_start = index == 0 || tokens[index - 1].is(";");
    const std::size_t closing =
        is_start ? measure_control(tokens.subspan(index), {"commit", "rollback"}) : 0;
    if (closing > 0 && opening > 0 && index + closing == tokens.size() &&
        tokens[index].is("commit")) {
      return tokens.subspan(opening, index - opening);
    }
    if (closing > 0 || (opening > 0 && index + 1 == tokens.size())) {
      refuse(path,
             fmt::format(R"(has transactions of its own; take them out, or start it with "{}")",
                         no_transaction));
    }
  }
  return tokens;
}

Migration read_migration(const fs::path& path, Dialect dialect) {
  Migration migration{.name = path.filename()};
  const char* start = migration.name.data();
  const auto [end, problem] =
      std::from_chars(start, start + migration.name.size(), migration.number);
  if (problem != std::errc() || migration.number < 0) {
    refuse(path, "has to start with its number, as 001_users.sql does");
  }
  const std::string text = read_text(path);
  const std::vector<Token> all = tokenise(text, dialect);
  std::string joined;
  for (const Token& token : all) {
    joined.append(token.text).push_back(' ');
  }
  migration.checksum = net::to_hex(net::digest("SHA256", joined));
  const std::string_view preamble(text.data(), all.empty() ? text.data() : all.front().text.data());
  migration.has_transaction = !reflect::to_lower(preamble).contains(no_transaction);
  const Tokens body = migration.has_transaction ? unwrap(path, all) : all;
  if (!body.empty()) {
    migration.text = body.size() == all.size()
                         ? text
                         : std::string(body.front().text.begin(), body.back().text.end());
  }
  return migration;
}

}  // namespace

std::map<std::int64_t, Migration> read_migrations(const std::string& folder, Dialect dialect) {
  std::error_code problem;
  const fs::directory_iterator entries(folder, problem);
  if (problem) {
    throw system_failure("cannot read the migrations in " + folder, problem.value());
  }
  std::map<std::int64_t, Migration> migrations;
  for (const fs::path& path : entries) {
    const std::string name = reflect::to_lower(path.filename().native());
    if (!name.ends_with(".sql") || name.ends_with(".down.sql") || name.starts_with('.')) {
      continue;
    }
    Migration migration = read_migration(path, dialect);
    const auto [entry, is_new] = migrations.try_emplace(migration.number, std::move(migration));
    if (!is_new) {
      refuse(path, "has the same number as " + entry->second.name);
    }
  }
  return migrations;
}

}  // namespace gyre::sql
