// The events that have been acknowledged. An event's id chooses its Ledger, which drops repeats.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <gyre/app/transient.hpp>
#include <gyre/gyre.hpp>

#include "event.hpp"

namespace collect {

/// Stored events depend on it, so it never changes.
inline constexpr unsigned ledger_count = 8;

struct Ledger {
  /// The hashes of the latest ids, in two generations, so that old ones can go all at once.
  struct Index {
    /// False if it was there.
    bool add(std::uint64_t hash);

    bool is_loaded = false;
    boost::unordered_flat_set<std::uint64_t> older;
    boost::unordered_flat_set<std::uint64_t> newer;
    /// Those that `hashes` lacks.
    std::vector<std::uint64_t> unfiled;
  };

  struct Entry {
    std::uint64_t number;
    Pack pack;
  };

  static constexpr std::size_t hashes_in_entry = 4096;
  static constexpr std::size_t entries_of_hashes = 64;

  /// Gives how many were new.
  gyre::Step<std::size_t> take(Pack given);
  /// The next few, or none.
  gyre::Step<std::vector<Entry>> read(std::uint64_t after) const;
  std::uint64_t last() const { return events.last(); }

  gyre::Step<> load_index() const;

  gyre::Log<Pack> events;
  /// The index loads from these far sooner than from the events.
  gyre::Log<gyre::Bytes> hashes{{.entries = entries_of_hashes}};
  /// The last entry of `events` that `hashes` covers.
  std::uint64_t filed = 0;
  gyre::Transient<Index> index;
};

}  // namespace collect
