// The seam between the pool and one kind of database. Each driver is a library of its own, which is
// loaded when a URL first names it, so that a service needs only the clients that it uses.
#pragma once

#include <memory>
#include <span>

#include <gyre/sql/database.hpp>

#include "sql/request.hpp"

namespace gyre::sql {

/// A connection starts afresh once it has prepared this many.
inline constexpr std::size_t most_prepared = 256;

class Connection {
 public:
  virtual ~Connection() = default;

  /// Runs the requests in order, and fills in their results, as far as the first that is refused.
  /// A batch of several is inside a transaction, or is all plain reads; a script or a stream comes
  /// alone. If it throws or is cancelled, the connection is destroyed.
  virtual Step<> run(std::span<const SharedRequest> batch) = 0;

  /// Whether it is alive, and the database says that it is outside any transaction.
  virtual bool is_reusable() = 0;

  /// Has the server stop what this connection is running. The Step outlives the connection.
  virtual Step<> interrupt() = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual Step<std::unique_ptr<Connection>> connect() = 0;
};

/// The dialect that a URL's scheme names. Throws if there is none.
Dialect dialect_of(std::string_view url);

/// `options.url` is set, and for SQLite is the file's path.
std::unique_ptr<Driver> make_driver(Dialect dialect, const Options& options);

}  // namespace gyre::sql

// Each driver defines its own, which throws if the options are at fault. It is null unless that
// driver is linked into the program.
extern "C" {
[[gnu::weak]] gyre::sql::Driver* gyre_sqlite_driver(const gyre::sql::Options& options);
[[gnu::weak]] gyre::sql::Driver* gyre_postgresql_driver(const gyre::sql::Options& options);
[[gnu::weak]] gyre::sql::Driver* gyre_mariadb_driver(const gyre::sql::Options& options);
}
