// A version's stages, and its Chains as the settings arrange them, with their types checked.
#pragma once

#include <map>
#include <optional>

#include <gyre/app/chain.hpp>
#include <gyre/reflect/document.hpp>

#include "app/chain_meters.hpp"

namespace gyre {

struct Stage {
  std::string name;
  detail::StageType type;
  Erased object;
};

class ChainPlan {
 public:
  struct Place {
    const Stage* stage;
    Duration budget;
  };

  /// One stage, or several side by side.
  struct Rank {
    std::vector<Place> places;
    bool gathers;
  };
  using Route = std::vector<Rank>;

  struct Variant {
    std::string name;
    double weight;
    std::uint64_t seed;
    Route route;
    mutable ChainMeters meters = {};
  };

  const Variant& variant_for(std::string_view key) const;

  std::string name;
  detail::StageValue query;
  detail::StageValue output;
  Duration budget{};
  Duration reserve{};
  bool logs = false;
  std::vector<Variant> variants;
  /// Empty if there is none.
  Route fallback;

  /// Degraded runs are logged once a second at most.
  TimePoint next_warning;
  std::uint64_t unlogged = 0;
};

class Chains {
 public:
  void add_stage(std::string_view name, const detail::StageType& type, Erased object);
  ChainPlan& want(const std::string& name, detail::StageValue query, detail::StageValue output);
  /// Once every module has listed its stages. Throws one line.
  void arrange(reflect::Document& document);

 private:
  std::map<std::string, Stage, std::less<>> stages_;
  std::map<std::string, ChainPlan> plans_;
};

}  // namespace gyre
