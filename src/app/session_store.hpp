// The seam behind which durable Sessions are kept. docs/durable.md gives the stored format.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gyre/app/log.hpp>

#include "app/receipts.hpp"
#include "app/resource.hpp"
#include "app/session_state.hpp"
#include "app/slot.hpp"

namespace gyre {

struct StoredSession {
  SavedState state;
  /// The JSON of its timers and of its Logs' bounds.
  std::string extras;
  WallTime used_at = 0;
};

struct Appended {
  std::string log;
  detail::RawEntry entry;
  WallTime expires_at;
};

/// What one Session adds to a commit. Nothing of it is stored unless the fence holds.
struct Change {
  enum class Kind {
    activate,  ///< Sets the fence, and reads `row` if there is one.
    insert,
    update,
  };

  Kind kind = Kind::activate;
  std::string type;
  std::string key;
  /// Drawn at random by each activation, which shuts out whoever had the one before.
  std::int64_t fence = 0;
  /// Nothing if the Session has been erased.
  std::optional<StoredSession> row;
  /// When a timer or its expiry is next due.
  WallTime wake_at = wall_never;
  /// Whether its Logs go first, since it was erased, though it may have been made again.
  bool wipes_logs = false;
  std::vector<Appended> appends;
  /// By Log, the first entry to keep.
  std::map<std::string, std::uint64_t> trims;
  std::vector<Receipt> receipts;

  /// Set by the store.
  bool was_fenced = false;
};

struct StoredShape {
  std::string type;
  int version;
  std::string shape;
  /// When code with this shape last began to write. 0 once the type has been retired.
  WallTime seen_at;
};

struct DueSession {
  WallTime wake_at = INT64_MIN;
  std::string type = {};
  Bytes key = {};
};

/// A "1" for each bucket and each shard that is wanted, and a "0" for the others.
struct OpenSlots {
  std::string buckets = {};
  std::string shards = {};
};

struct LogRange {
  std::string type;
  std::string key;
  std::string log;
  /// Both are included.
  std::uint64_t first;
  std::uint64_t last;
  /// Whether the limit counts from the end. Entries come oldest first either way.
  bool is_from_end;
  std::size_t limit;
};

/// What a Step is given by reference lasts until it ends.
class SessionStore : public Resource {
 public:
  /// Comes first, and may be repeated. Creates the tables, and refuses a later format.
  virtual Step<> open() = 0;

  /// All or nothing, and on the disk when it returns. It may have happened if it throws
  /// `outcome_unknown`, and has not after any other error.
  virtual Step<> commit(std::span<const std::shared_ptr<Change>> changes) = 0;

  virtual Step<std::vector<Receipt>> find_receipts(const std::string& type, const std::string& key,
                                                   const std::vector<std::string>& once) = 0;
  virtual Step<std::vector<detail::RawEntry>> read_log(const LogRange& range) = 0;

  /// The next page, in order, of the Sessions to wake by that time.
  virtual Step<std::vector<DueSession>> find_due(const std::vector<std::string>& types,
                                                 const OpenSlots& slots, WallTime by,
                                                 const DueSession& after) = 0;
  /// Deletes some expired entries and receipts, and says whether there may be more.
  virtual Step<bool> sweep() = 0;

  virtual Step<std::vector<StoredShape>> shapes() = 0;
  virtual Step<> record_shapes(const std::vector<StoredShape>& shapes,
                               const std::vector<std::string>& retired) = 0;
  /// Whether anything is stored in this shape's version.
  virtual Step<bool> holds(const StoredShape& shape) = 0;
};

}  // namespace gyre
