#include "cluster/live_settings.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include <gyre/core/combine.hpp>

#include "reflect/wording.hpp"

namespace gyre::cluster {
namespace {

// Those that tune an application. Whoever can write to etcd should not thereby choose the code that
// nodes load, or the servers that they send their passwords to.
constexpr std::array<std::string_view, 5> live_tables{"settings", "chain", "stage", "cache",
                                                      "schedule"};
constexpr std::size_t largest_value = std::size_t{64} << 10;

std::uint64_t digest_of(const LiveSettings& settings) {
  std::uint64_t digest = 0;
  for (const auto& [key, value] : settings) {
    for (const std::string* text : {&key, &value}) {
      digest = XXH3_64bits_withSeed(text->data(), text->size(), digest);
    }
  }
  return digest;
}

bool is_running(const node::Crew& crew, const std::vector<reflect::Override>& live) {
  return std::ranges::equal(crew.release().source.live, live, {}, &reflect::Override::assignment,
                            &reflect::Override::assignment);
}

Step<> swap_in(const node::Membership::Premises& premises, LiveSettings settings) {
  std::vector<reflect::Override> live = as_overrides(settings);
  const Mutex::Guard turn = co_await premises.one_change.lock();
  if (!is_running(premises.crew, live)) {
    for (const std::string& line : co_await premises.swapper.swap_live(std::move(live))) {
      log::info("live settings", {{"result", line}});
    }
  }
}

}  // namespace

std::vector<reflect::Override> as_overrides(const LiveSettings& settings) {
  std::vector<reflect::Override> overrides;
  for (const auto& [key, value] : settings) {
    const std::string_view table = std::string_view(key).substr(0, key.find('.'));
    if (std::ranges::find(live_tables, table) == live_tables.end() || table == key ||
        key.contains('=')) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} cannot be a live setting; those are inside [{}]",
                              reflect::quote(key), fmt::join(live_tables, "], [")));
    }
    if (value.size() > largest_value) {
      throw Error(Code::too_large,
                  fmt::format("the live setting {} is above 64 KiB", reflect::quote(key)));
    }
    overrides.push_back({fmt::format("{}={}", key, value)});
  }
  return overrides;
}

Step<node::Lines> change_setting(Seat& seat, const node::Membership::Premises& premises,
                                 std::string key, std::optional<std::string> value) {
  LiveSettings next = seat.roster().settings;
  Transaction change;
  const std::string whole_key = seat.key(settings_folder) + key;
  if (value) {
    next[key] = *value;
    change.puts.push_back({whole_key, *value});
    const Mutex::Guard turn = co_await premises.one_change.lock();
    co_await premises.swapper.try_live(as_overrides(next));
  } else if (next.erase(key) > 0) {
    change.erasures.push_back(whole_key);
  } else {
    throw Error(Code::not_found, fmt::format("there is no live setting {}", reflect::quote(key)));
  }
  co_await seat.etcd().commit(std::move(change));

  const auto is_behind = [&](const Member& member) {
    return !member.is_leaving && member.settings_tried != digest_of(seat.roster().settings);
  };
  co_await any(sleep(premises.crew.release().settings.start_timeout), seat.until([&] {
    const LiveSettings& now = seat.roster().settings;
    return (now.contains(key) ? std::optional(now.at(key)) : std::nullopt) == value &&
           std::ranges::none_of(seat.roster().members, is_behind, &Members::value_type::second);
  }));
  for (const auto& [id, member] : seat.roster().members) {
    if (is_behind(member) || member.settings_failure) {
      throw Error(
          Code::internal,
          fmt::format("the change is stored, but the node {} does not have it: {}", member.name,
                      is_behind(member) ? "it has not answered" : *member.settings_failure));
    }
  }
  co_return node::Lines{fmt::format("{} is {} on every node", key, value ? "set" : "unset")};
}

Step<> follow_settings(Seat& seat, const node::Membership::Premises& premises) {
  co_await seat.until([&] { return seat.is_informed(); });
  while (true) {
    const LiveSettings settings = seat.roster().settings;
    std::optional<std::string> failure;
    try {
      co_await swap_in(premises, settings);
    } catch (const Error& error) {
      if (Context::current().is_cancelled()) {
        throw;
      }
      failure = error.message();
      log::error("cannot take the live settings", {{"error", *failure}});
    }
    seat.record.settings_tried = digest_of(settings);
    seat.record.settings_failure = failure;
    seat.publish();

    const auto until_changed = [&] {
      return seat.until([&] { return seat.roster().settings != settings; });
    };
    if (!failure) {
      const std::vector<reflect::Override> live = as_overrides(settings);
      co_await any(until_changed(),
                   premises.crew.until([&] { return !is_running(premises.crew, live); }));
      if (!is_running(premises.crew, live)) {
        seat.record.settings_failure = "it has been rolled back to before the last live setting";
        seat.publish();
      }
    }
    co_await until_changed();
  }
}

}  // namespace gyre::cluster
