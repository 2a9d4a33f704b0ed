#include "app/providers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <gyre/core/error.hpp>

namespace gyre {

// Each goes before those that it uses.
Providers::~Providers() {
  while (!objects_.empty()) {
    objects_.pop_back();
  }
}

void Providers::add(std::string_view interface, std::string_view name, detail::Provider make) {
  if (name == "type" || !offered_[std::string(interface)].emplace(name, make).second) {
    throw Error(
        Code::internal,
        fmt::format(R"(the name "{}" is taken, for an implementation of {})", name, interface));
  }
}

void* const* Providers::slot_for(std::string_view interface, std::string_view member) {
  auto found = wanted_.find(member);
  if (found == wanted_.end()) {
    if (member.empty()) {
      throw Error(Code::internal, R"(name the table: app.handle<gyre::Use<T>>("name"))");
    }
    found = wanted_.emplace(member, Wanted{std::string(interface)}).first;
  } else if (found->second.interface != interface) {
    throw Error(Code::internal,
                fmt::format("[use.{}] is wanted as both {} and {}; rename one member", member,
                            found->second.interface, interface));
  }
  if (is_making_) {
    make(found->first, found->second);
  }
  return &found->second.object;
}

void Providers::read_settings(std::string_view table, const reflect::Type& type, void* settings) {
  document_.read(table, type, settings);
}

void Providers::make_all() {
  is_making_ = true;
  for (auto& [member, wanted] : wanted_) {
    make(member, wanted);
  }
}

std::string Providers::choose(const std::string& member, const Wanted& wanted) {
  const std::string key = fmt::format("use.{}.type", member);
  std::vector<std::string> names;
  for (const auto& [name, provider] : offered_[wanted.interface]) {
    names.push_back(name);
    document_.ignore(fmt::format("use.{}.{}", member, name));
  }
  if (names.empty()) {
    throw Error(Code::internal,
                fmt::format("no module provides the {0} that the member {1} uses; add "
                            R"(app.provide<{0}, Implementation>("name"))",
                            wanted.interface, member));
  }
  std::string chosen = names.size() == 1 ? names.front() : "";
  document_.read_if_present(key, reflect::type_of<std::string>(), &chosen);
  if (std::ranges::find(names, chosen) == names.end()) {
    throw Error(Code::invalid_argument,
                fmt::format(R"({}: set {} to one of "{}")", document_.where(key), key,
                            fmt::join(names, R"(", ")")));
  }
  return chosen;
}

void Providers::make(const std::string& member, Wanted& wanted) {
  if (wanted.object != nullptr) {
    return;
  }
  if (const auto found = replaced_.find(wanted.interface); found != replaced_.end()) {
    document_.ignore("use." + member);
    wanted.object = found->second;
    return;
  }
  const bool is_cycle = std::ranges::find(under_construction_, member) != under_construction_.end();
  under_construction_.push_back(member);
  if (is_cycle) {
    throw Error(Code::invalid_argument, fmt::format("these use each other in a cycle: {}",
                                                    fmt::join(under_construction_, " -> ")));
  }
  const std::string name = choose(member, wanted);
  const std::string table = fmt::format("use.{}.{}", member, name);
  detail::Provided provided =
      offered_[wanted.interface][name]({.version = version_, .name = table});
  objects_.push_back(std::move(provided.object));
  wanted.object = provided.as_interface;
  under_construction_.pop_back();
}

}  // namespace gyre
