// What the master and a worker say to each other. Labels are sent as their bytes, and the rest as
// JSON.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gyre/core/time.hpp>

#include "app/hot_keys.hpp"
#include "node/client_counts.hpp"
#include "node/cluster_view.hpp"
#include "node/slot_table.hpp"
#include "observe/remarks.hpp"

namespace gyre::node {

/// During an upgrade, the master, its state and the workers are of two builds. Raise this with any
/// change to these messages, the peer frames or the Succession, and such an upgrade is refused.
inline constexpr unsigned node_protocol = 3;

struct Label {
  ClientKey client = uncounted;
  std::uint8_t listener = 0;
  bool has_moved = false;
  bool has_unread = false;
  /// Whether it is for the owner of `slot`.
  bool is_directed = false;
  std::uint32_t slot = 0;
};

template <class Value>
std::string_view as_text(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class Value>
std::vector<Value> from_text(std::string_view text) {
  std::vector<Value> values(text.size() / sizeof(Value));
  text.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

struct Launch {
  /// The order of the descriptors. A socket for each listener that is shared out comes last.
  enum Index : std::size_t {
    document,
    certificates,
    run_folder,
    drained_ticket,
    drained_signal,
    closed_ticket,
    closed_signal,
    vitals,  ///< A trial has none.
    first_socket,
  };

  unsigned index;
  WorkerId id;
  int master;
  unsigned version;
  SlotTable table;
  /// It only loads and unloads the modules.
  bool is_trial = false;
  /// With the Snapshots. A replacement does not: it has to start even while the store is down.
  bool checks_store = false;
  /// In place of that of the settings.
  std::optional<log::Level> log_level = {};
};

struct Ready {
  std::string io;
  std::string fallback_reason;
  unsigned protocol = 0;
};

struct Order {
  enum class Verb {
    page_in,  ///< As for `prepare`
    prepare,  ///< `version`, with the memory file of its settings
    commit,   ///< `version`
    discard,
    hand_over,         ///< `move`
    hand_over_shards,  ///< `shard_move`, `stage`
    set_table,         ///< `table`
    retire,
  };

  Verb verb;
  std::uint64_t serial = 0;
  unsigned version = 0;
  Move move = {};
  SlotTable table = {};
  ShardMove shard_move = {};
  MoveStage stage = MoveStage::settle;
};

struct Answer {
  std::uint64_t serial;
  std::optional<std::string> failure = {};
  /// For how long the order kept the loop from its other work.
  std::chrono::microseconds pause{0};
};

/// How often a worker reports when it has no news.
constexpr Duration heartbeat_period(Duration hang_timeout) {
  return std::min<Duration>(hang_timeout / 4, std::chrono::seconds(1));
}

struct Report {
  /// How many sockets it has been passed since it started.
  std::uint64_t received = 0;
  std::uint64_t connections = 0;
  std::uint64_t sessions = 0;
  std::uint64_t session_bytes = 0;
  unsigned version = 0;
  /// How many versions of the modules it has loaded.
  std::uint64_t versions = 0;
  std::set<NodeId> unreachable = {};
};

inline constexpr Duration news_period = std::chrono::seconds(1);

/// What has happened in the last period.
struct News {
  std::vector<HotKey> hot_keys;
  std::vector<log::Remark> remarks;
};

}  // namespace gyre::node
