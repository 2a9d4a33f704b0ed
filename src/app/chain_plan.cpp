#include "app/chain_plan.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "app/version.hpp"
#include "core/random.hpp"
#include "reflect/wording.hpp"

namespace gyre {
namespace {

using Names = std::vector<std::string>;
using Stages = std::map<std::string, Stage, std::less<>>;
using detail::StageValue;

struct VariantOptions {
  double weight;
  Names stages;
};

/// The table [chain.NAME].
struct ChainOptions {
  Names stages;
  Names fallback;
  Duration budget = std::chrono::seconds(1);
  std::optional<Duration> reserve;
  std::map<std::string, Duration> budgets;
  std::map<std::string, VariantOptions> variants;
  bool log = false;
};

std::string describe(StageValue value) {
  return value.name.empty() ? "nothing" : std::string(value.name);
}

class Arranger {
 public:
  Arranger(const Stages& stages, reflect::Document& document, ChainPlan& plan)
      : stages_(stages), document_(document), plan_(plan) {
    document.read("chain." + plan.name, reflect::type_of<ChainOptions>(), &options_);
  }

  void arrange() {
    set_times();
    plan_.logs = options_.log;
    if (!options_.fallback.empty()) {
      plan_.fallback = route_of("fallback", options_.fallback);
    }
    if (options_.variants.empty()) {
      options_.variants["default"] = {1};
    }
    for (const auto& [name, variant] : options_.variants) {
      const std::string key = "variants." + name;
      require(variant.weight >= 0, key + ".weight", "may not be below 0");
      ChainPlan::Route route = variant.stages.empty() ? route_of("stages", options_.stages)
                                                      : route_of(key + ".stages", variant.stages);
      const std::string salt = plan_.name + "/" + name;
      if (variant.weight > 0) {
        plan_.variants.emplace_back(name, variant.weight, XXH3_64bits(salt.data(), salt.size()),
                                    std::move(route));
      }
    }
    require(!plan_.variants.empty(), "variants", "needs a weight above 0");
  }

 private:
  void require(bool holds, const std::string& key, std::string_view problem) const {
    if (!holds) {
      const std::string whole = fmt::format("chain.{}.{}", plan_.name, key);
      throw Error(Code::invalid_argument,
                  fmt::format("{}: {}: {}", document_.where(whole), whole, problem));
    }
  }

  void set_times() {
    plan_.budget = options_.budget;
    const Duration usual =
        plan_.budget == forever ? Duration(0) : std::max(plan_.budget / 5, Duration(1));
    plan_.reserve = options_.fallback.empty() ? Duration(0) : options_.reserve.value_or(usual);
    require(plan_.budget > Duration(0), "budget", "must be above 0");
    require(plan_.reserve >= Duration(0) && plan_.reserve < plan_.budget, "reserve",
            "must be less than the budget");
    for (const auto& [name, budget] : options_.budgets) {
      require(find("budgets." + name, name).type.start != nullptr, "budgets." + name,
              "this stage returns no Step, so nothing could cut it short");
      require(budget > Duration(0), "budgets." + name, "must be above 0");
    }
  }

  const Stage& find(const std::string& key, std::string_view name) const {
    const auto found = stages_.find(name);
    if (found == stages_.end()) {
      Names known;
      for (const auto& [each, stage] : stages_) {
        known.push_back(each);
      }
      const std::string advice = reflect::suggest(name, known);
      require(false, key,
              fmt::format("no module has the stage {}; {}", reflect::quote(name),
                          advice.empty() ? "list it with app.stage" : advice));
    }
    return found->second;
  }

  ChainPlan::Rank rank_of(const std::string& key, std::string_view text) const {
    ChainPlan::Rank rank{.gathers = text.contains('|')};
    do {
      std::string name(reflect::take_until(text, '|'));
      std::erase(name, ' ');
      const auto budget = options_.budgets.find(name);
      rank.places.push_back(
          {&find(key, name), budget != options_.budgets.end() ? budget->second : forever});
    } while (!text.empty());
    return rank;
  }

  void require_same(const std::string& key, StageValue wanted, StageValue given,
                    const std::string& problem) const {
    require(wanted.name == given.name, key, problem);
    require(wanted.size == given.size, key,
            fmt::format("two modules have different types called {}; rebuild them", wanted.name));
  }

  // Gives what the next rank takes.
  StageValue check(const std::string& key, const ChainPlan::Rank& rank, StageValue value) const {
    const Stage& first = *rank.places.front().stage;
    for (const auto& [stage, budget] : rank.places) {
      const detail::StageType& type = stage->type;
      require_same(key, type.query, plan_.query,
                   fmt::format("the stage {} is for the query {}, but this Chain's is {}",
                               stage->name, type.query.name, plan_.query.name));
      require_same(key, type.input, value,
                   fmt::format("the stage {} takes {}, but is given {}", stage->name,
                               describe(type.input), describe(value)));
      require(!rank.gathers || type.gather != nullptr, key,
              fmt::format("the stage {} changes its input, so it cannot run beside others",
                          stage->name));
      require_same(key, type.output, first.type.output,
                   fmt::format("the stage {} gives {}, but {} beside it gives {}", stage->name,
                               describe(type.output), first.name, describe(first.type.output)));
    }
    if (rank.gathers) {
      return first.type.outputs;
    }
    return first.type.output.name.empty() ? value : first.type.output;
  }

  ChainPlan::Route route_of(const std::string& key, const Names& names) const {
    require(!names.empty(), key, R"(is missing; add a line such as stages = ["recall", "rank"])");
    ChainPlan::Route route;
    StageValue value;
    for (const std::string& text : names) {
      value = check(key, route.emplace_back(rank_of(key, text)), value);
    }
    require_same(key, plan_.output, value,
                 fmt::format("it ends with {}, but this Chain gives {}", describe(value),
                             plan_.output.name));
    return route;
  }

  const Stages& stages_;
  const reflect::Document& document_;
  ChainPlan& plan_;
  ChainOptions options_;
};

}  // namespace

// Weighted rendezvous hashing: when a weight changes, keys move only to or from that variant.
const ChainPlan::Variant& ChainPlan::variant_for(std::string_view key) const {
  if (variants.size() == 1) {
    return variants.front();
  }
  const std::string drawn = key.empty() ? std::to_string(draw_random()) : "";
  key = key.empty() ? drawn : key;
  return *std::ranges::min_element(variants, {}, [&](const Variant& variant) {
    const std::uint64_t bits = XXH3_64bits_withSeed(key.data(), key.size(), variant.seed) >> 11;
    return -std::log(std::ldexp(static_cast<double>(bits + 1), -53)) / variant.weight;
  });
}

void Chains::add_stage(std::string_view name, const detail::StageType& type, Erased object) {
  if (name.empty() || name.find_first_of(" |.") != std::string_view::npos) {
    throw Error(Code::internal,
                fmt::format(R"(name the stage {} without " ", "|" or ".")", reflect::quote(name)));
  }
  if (!stages_.emplace(name, Stage{std::string(name), type, std::move(object)}).second) {
    throw Error(Code::internal, fmt::format("the stage {} is listed twice", name));
  }
}

ChainPlan& Chains::want(const std::string& name, StageValue query, StageValue output) {
  ChainPlan& plan = plans_.try_emplace(name, name, query, output).first->second;
  if (plan.query != query || plan.output != output) {
    throw Error(Code::internal,
                fmt::format("[chain.{}] is wanted with two sets of types; rename one", name));
  }
  return plan;
}

void Chains::arrange(reflect::Document& document) {
  for (auto& [name, plan] : plans_) {
    Arranger(stages_, document, plan).arrange();
  }
}

void detail::add_stage(Version& version, std::string_view name, const StageType& type,
                       Erased stage) {
  version.chains().add_stage(name, type, std::move(stage));
}

void detail::read_stage_settings(Version& version, std::string_view name, const reflect::Type& type,
                                 void* stage) {
  version.document().read(Version::table_of("stage", name), type, stage);
}

ChainPlan* detail::find_chain(const Injection& injection, StageValue query, StageValue output) {
  Version::table_of("chain", injection.name);
  return &injection.version.chains().want(std::string(injection.name), query, output);
}

}  // namespace gyre
