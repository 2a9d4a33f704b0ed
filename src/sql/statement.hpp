// What a worker knows of a statement's text.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gyre/sql/sql.hpp>

namespace gyre::sql {

struct Statement {
  struct Mark {
    /// In the text as it was given.
    std::size_t offset;
    bool follows_not_in;
  };

  static Statement parse(std::string_view given, Dialect dialect);

  /// Whether it may share a connection with other callers' statements.
  bool can_share() const { return is_plain_read && cost && *cost < std::chrono::milliseconds(5); }
  void note_cost(std::chrono::nanoseconds latest) {
    cost = (7 * cost.value_or(latest) + latest) / 8;
  }

  /// With the database's own placeholders.
  std::string text;
  std::vector<Mark> marks = {};
  /// What connections know it by.
  std::uint64_t id = 0;
  /// It is sent as it is, and is not prepared.
  bool is_script = false;
  /// It begins or ends a transaction.
  bool is_control = false;
  /// It writes nothing, unless through a function.
  bool is_read = false;
  /// Whether its loss leaves doubt.
  bool may_write = true;
  /// It calls only functions that are known to have no effects, and takes no lock.
  bool is_plain_read = false;
  std::optional<std::chrono::nanoseconds> cost = {};
};

}  // namespace gyre::sql
