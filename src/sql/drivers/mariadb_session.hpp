// Opens a session with MariaDB or MySQL, and reads its errors.
#pragma once

#include <mysql.h>

#include <memory>

#include <gyre/sql/database.hpp>
#include <gyre/sql/error.hpp>

namespace gyre::sql {

struct MariadbLogin {
  /// Throws if the URL is at fault.
  explicit MariadbLogin(const Options& options);

  std::string host;
  unsigned port = 0;
  std::string socket;
  std::string user;
  Secret password;
  std::string database;
  bool has_tls = false;
  std::string authorities;
  unsigned timeout_seconds;
};

struct CloseMariadb {
  void operator()(MYSQL* session) const { mysql_close(session); }
};
using MariadbSession = std::unique_ptr<MYSQL, CloseMariadb>;

/// Blocks.
MariadbSession open_mariadb(const MariadbLogin& login);

/// Throws an sql::Error if the server has refused a statement, or a gyre::Error if the session is
/// lost.
[[noreturn]] void throw_mariadb_error(unsigned number, const char* sqlstate,
                                      std::string_view message);

}  // namespace gyre::sql
