// The compiled side of Accumulator.

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/core.h>

#include <gyre/app/accumulator.hpp>
#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/key_hash.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/backoff.hpp"
#include "core/random.hpp"

namespace gyre::detail {

class Accumulation {
 public:
  Accumulation(Version& version, const AccumulatorType& type, AccumulatorOptions options)
      : version_(version), type_(type), options_(options) {}

  void* part_of(std::string_view key) {
    if (const auto found = parts_.find(key); found != parts_.end()) [[likely]] {
      return found->second.get();
    }
    if (key.size() > max_key_size) {
      throw Error(Code::invalid_argument,
                  fmt::format("a key is longer than {} bytes", max_key_size));
    }
    if (parts_.size() >= options_.max_keys) {
      throw Error(Code::overloaded,
                  fmt::format("{} keys of {} are waiting to be merged", parts_.size(), type_.name));
    }
    if (!is_merging_) {
      // It is finite work, so a swap and a stop wait for it.
      version_.background().adopt(merge_until_empty(), false);
      is_merging_ = true;
    }
    return parts_.emplace(key, type_.make()).first->second.get();
  }

 private:
  using Parts = boost::unordered_flat_map<std::string, Erased, KeyHash, std::equal_to<>>;

  static constexpr std::size_t merges_at_once = 256;

  Step<> merge_until_empty() {
    const auto end = [](Accumulation* self) { self->is_merging_ = false; };
    const std::unique_ptr<Accumulation, decltype(end)> guard(this);
    while (!parts_.empty()) {
      co_await sleep(options_.every);
      co_await all(
          std::exchange(parts_, {}),
          [this](const auto& entry) { return merge(entry.first, entry.second.get()); },
          merges_at_once);
    }
  }

  // The first try has an idempotency key too, since it may be the one whose outcome is unknown.
  Step<> merge(const std::string& key, const void* part) {
    const std::string once = fmt::format("{:x}-{:x}", draw_random(), draw_random());
    for (Backoff backoff(Duration(10), Duration(1000));; co_await backoff.pause()) {
      try {
        OutgoingCall call{nullptr,          type_.name, "merge", key, type_.as_arguments(part),
                          CallMode::create, once};
        co_await perform_call(version_.runtime(), call);
        co_return;
      } catch (const Error& error) {
        const Code code = error.code();
        if (code != Code::unavailable && code != Code::overloaded &&
            code != Code::outcome_unknown) {
          log::error(
              "a part of an Accumulator is lost",
              {{"session", gyre::describe_session(type_.name, key)}, {"error", error.message()}});
          co_return;
        }
      }
    }
  }

  Version& version_;
  const AccumulatorType& type_;
  AccumulatorOptions options_;
  Parts parts_;
  bool is_merging_ = false;
};

namespace {

/// A part of a Version. Handles of one type and one name share an Accumulation.
struct Accumulations {
  std::map<std::pair<const AccumulatorType*, std::string>, Accumulation> all;
};

}  // namespace

Accumulation* find_accumulation(const Injection& injection, const AccumulatorType& type,
                                AccumulatorOptions options) {
  Version& version = injection.version;
  auto& all = version.part<Accumulations>().all;
  const std::pair key(&type, std::string(injection.name));
  if (!all.contains(key)) {
    const std::string table = Version::table_of("accumulator", injection.name);
    version.document().read(table, reflect::type_of<AccumulatorOptions>(), &options);
    if (options.every <= Duration::zero() || options.every > std::chrono::seconds(10) ||
        options.max_keys == 0) {
      throw Error(
          Code::invalid_argument,
          fmt::format(
              "{}: an Accumulator's every must be from 1ms to 10s, and its max_keys above 0",
              version.document().where(table)));
    }
    version.require(type.name, "merge");
    all.try_emplace(key, version, type, options);
  }
  return &all.at(key);
}

void* find_part(Accumulation* accumulation, std::string_view key) {
  return injected(accumulation, "Accumulator").part_of(key);
}

}  // namespace gyre::detail
