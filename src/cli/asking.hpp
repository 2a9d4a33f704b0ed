// How a command reaches the running service.
#pragma once

#include <gyre/reflect/json.hpp>

#include "cli/commands.hpp"
#include "node/control.hpp"

namespace gyre::cli {

/// The exit status, as init scripts have it.
inline constexpr int not_running = 3;

struct Reached {
  node::RunFolder folder;
  node::Reply reply;
};

/// If nothing is running, it says so, and gives nothing. Throws the master's refusal.
std::optional<Reached> ask(const Options& options, const node::Request& request);

/// Prints what the master says that it has done, and gives the exit status.
int ask_for_change(const Options& options, node::Request request);

template <class Enum>
std::string word_for(Enum value) {
  return from_json<std::string>(to_json(value));
}

}  // namespace gyre::cli
