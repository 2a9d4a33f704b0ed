// Reads a folder of numbered SQL files.
#pragma once

#include <map>
#include <string>

#include <gyre/sql/sql.hpp>

namespace gyre::sql {

struct Migration {
  std::int64_t number;
  std::string name;
  /// Without a BEGIN and a COMMIT around it all. Empty if it has no statement.
  std::string text;
  /// The SHA-256 of its tokens, so that comments and layout may change.
  std::string checksum;
  bool has_transaction;
};

/// By number. Throws one line that names the file at fault.
std::map<std::int64_t, Migration> read_migrations(const std::string& folder, Dialect dialect);

}  // namespace gyre::sql
