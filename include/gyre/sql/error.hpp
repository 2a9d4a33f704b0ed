// What a database says when it refuses a statement.
#pragma once

#include <string>

#include <gyre/core/error.hpp>

namespace gyre::sql {

enum class Fault {
  other,
  unique,  ///< Also a primary key.
  foreign_key,
  not_null,
  check,
  contention,  ///< A deadlock, a failure to serialise, or a lock that did not come. Try again.
};

/// Its code is `conflict` for `unique` and `foreign_key`, whose message is fit for a client,
/// `unavailable` for `contention`, and otherwise `internal`.
class [[gnu::visibility("default")]] Error : public gyre::Error {
 public:
  Error(Fault fault, std::string detail, std::string sqlstate = {}, std::string constraint = {});

  Fault fault() const { return fault_; }
  /// The database's own words, which may quote data.
  const std::string& detail() const { return detail_; }
  /// Empty for SQLite.
  const std::string& sqlstate() const { return sqlstate_; }
  /// As the database names it, if it does.
  const std::string& constraint() const { return constraint_; }

 private:
  Fault fault_;
  std::string detail_;
  std::string sqlstate_;
  std::string constraint_;
};

}  // namespace gyre::sql
