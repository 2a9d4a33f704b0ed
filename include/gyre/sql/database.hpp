// A database's settings, and a pool of its connections for a program with its own `main`.
#pragma once

#include <string>
#include <vector>

#include <gyre/core/erased.hpp>
#include <gyre/core/time.hpp>
#include <gyre/sql/sql.hpp>

namespace gyre {
class Loop;
}

namespace gyre::sql {

struct Options {
  /// "sqlite:FILE", "postgresql://user@host/name" or "mariadb://user@host/name". In a module, the
  /// default is SQLite, in the file <table's name>.db of state_dir.
  std::optional<Secret> url = {};
  /// In place of one in the URL.
  std::optional<Secret> password = {};
  /// For the whole node. Each worker has an equal share, and one at least.
  unsigned pool_size = 32;
  Duration connect_timeout = std::chrono::seconds(5);
  /// The most that a result may come to, unless it is streamed.
  ByteSize max_result{256 << 20};
  /// Run on each new connection.
  std::vector<std::string> on_connect = {};
  /// The folder of numbered files for `gyre migrate`.
  std::optional<Path> migrations = {};
};

/// It connects when it is first used, and has to outlive its Steps, Cursors and copies.
class Database : public Sql {
 public:
  /// Throws if the options are at fault.
  Database(Loop& loop, const Options& options);

  /// Applies the files of `migrations` that it lacks, and gives their names.
  Step<std::vector<std::string>> migrate() const;

 private:
  explicit Database(Engine* engine);

  Erased engine_;
};

}  // namespace gyre::sql
