// The live figures. Each Figures has the events of some visitors, and a query adds them all up.
//
// They are in memory, and follow the Ledgers. Each knows how far it has come in each Ledger, so an
// event counts once however often it is brought. After a crash, one starts from its Checkpoint.
#pragma once

#include "journeys.hpp"
#include "ledger.hpp"
#include "sketches.hpp"

namespace collect {

/// Checkpoints depend on it, so it never changes.
inline constexpr unsigned figures_count = 8;

/// By Ledger, the last entry that has been counted.
using Positions = std::array<std::uint64_t, ledger_count>;
/// By minute since 1970.
using Minutes = std::map<std::int64_t, std::uint64_t>;

struct Tally {
  Positions positions{};
  std::uint64_t events = 0;
  Minutes minutes;
  Distinct visitors;
  Commonest pages;
  Commonest referrers;
  Journeys journeys;
};

/// The JSON of a Tally, in pieces, as one may be larger than a call or a Session's state.
struct Checkpoint {
  using Numbers = std::vector<std::uint64_t>;

  std::uint64_t add(const gyre::Bytes& piece) { return pieces.append(piece); }
  /// Makes these pieces the checkpoint, in place of the last.
  void complete(Numbers numbers);
  Numbers contents() const { return whole; }
  gyre::Step<gyre::Bytes> read(std::uint64_t number) const;

  gyre::Log<gyre::Bytes> pieces;
  Numbers whole;
};

/// One Figures' part of some entries in a row of a Ledger.
struct Share {
  Pack pack;
  /// Where each of those entries starts in it.
  std::vector<std::size_t> starts;
};

struct Figures {
  struct Totals {
    std::uint64_t events = 0;
    double visitors = 0;
    std::uint64_t visits = 0;
    /// The latest minute that has an event.
    std::int64_t last_minute = 0;
  };
  enum class List { pages, referrers };

  gyre::Step<> on_load();
  gyre::Step<> on_idle() { return save(); }
  gyre::Step<> save();

  Positions positions() const { return tally.positions; }
  /// `share` is of what follows `after` in that Ledger, as far as `last`. It takes none if it has
  /// not come as far as `after`.
  void count(unsigned ledger, std::uint64_t after, std::uint64_t last, Share share);

  Totals totals() const;
  Minutes minutes(std::int64_t first, std::int64_t last) const;
  std::vector<std::string> top(List list, std::size_t count) const { return of(list).top(count); }
  std::vector<std::uint64_t> counts_of(List list, const std::vector<std::string>& texts) const;
  std::vector<std::uint64_t> funnel(const std::vector<std::string>& steps) const {
    return tally.journeys.funnel(steps);
  }

  const Commonest& of(List list) const {
    return list == List::pages ? tally.pages : tally.referrers;
  }
  void add(const Event& event);

  gyre::Self self;
  gyre::Settings<Options> collect;
  gyre::Sessions<Checkpoint> checkpoints;
  Tally tally;
  bool is_saved = true;
};

/// Brings the Ledgers' events to the Figures. Any number of these may run at once.
class Follower {
 public:
  /// Lists both Session types, and the schedules that keep the Figures up.
  static Follower set_up(gyre::App& app);

  /// Ends when all that had been stored before has been counted.
  gyre::Step<> catch_up() const;

  /// Calls the method of each Figures.
  template <auto Method, class... Arguments>
  auto ask_all(const Arguments&... arguments) const {
    std::vector<decltype(figures_[0].call<Method>(arguments...))> calls;
    calls.reserve(figures_count);
    for (unsigned index = 0; index < figures_count; ++index) {
      calls.push_back(figures_[index].call<Method>(arguments...));
    }
    return gyre::all(std::move(calls));
  }

 private:
  gyre::Step<> follow(unsigned ledger) const;
  gyre::Step<> hand_out(unsigned ledger, std::uint64_t after,
                        const std::vector<Ledger::Entry>& entries) const;

  gyre::Sessions<Ledger> ledgers_;
  gyre::Sessions<Figures> figures_;
};

}  // namespace collect
