// Applies a folder's numbered SQL files to a database, each once and in order.
#pragma once

#include <functional>
#include <string>

#include <gyre/core/step.hpp>

namespace gyre::sql {

class Engine;

/// Any number of processes may do this at once. It reads the files on the loop's thread.
Step<> migrate(Engine& engine, std::function<void(const std::string& name)> on_applied);

}  // namespace gyre::sql
