// Carries the stored Sessions of a SQLite file into PostgreSQL.
#pragma once

#include <cstdint>

#include <gyre/core/step.hpp>

#include "sql/store_options.hpp"

namespace gyre::sql {

struct Imported {
  std::uint64_t sessions = 0;
  std::uint64_t log_entries = 0;
  std::uint64_t receipts = 0;
};

/// All or nothing, and only into a store that is empty. The file is left as it is, and nothing may
/// be writing to it.
Step<Imported> import_sessions(std::string file, StoreOptions target);

}  // namespace gyre::sql
