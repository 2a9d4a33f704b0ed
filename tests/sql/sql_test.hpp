// The fixture for tests that run on each database. A server is shared by a program's tests, each of
// which gets an empty database.
#pragma once

#include <gyre/sql.hpp>

#include "support/service_test.hpp"
#include "support/started.hpp"
#include "support/stores.hpp"

namespace gyre::testing {

inline std::string name_of_database(const ::testing::TestParamInfo<std::string>& info) {
  return info.param;
}

class SqlTest : public ServiceTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static bool is(std::string_view name) { return GetParam() == name; }

  static SqlServer& server() {
    if (is("postgresql")) {
      static SqlServer postgresql(SqlServer::Kind::postgresql);
      return postgresql;
    }
    static SqlServer mariadb(SqlServer::Kind::mariadb);
    return mariadb;
  }

  /// Runs a statement with the database's own client.
  std::string ask(const std::string& text) const {
    return is("sqlite") ? output_of({"sqlite3", "-cmd", ".timeout 10000", name, text})
                        : server().ask(name, text);
  }

  TemporaryFolder folder;
  std::string name = is("sqlite") ? folder.path("test.db") : server().make_database();
  std::string url = is("sqlite") ? "sqlite:" + name : server().url(name);
};

}  // namespace gyre::testing
