// Changes which workers there are, by moving slots. Each move is committed by a new table, or
// called off by one, so a failure at any point leaves every key with one owner.
#pragma once

#include "node/crew.hpp"

namespace gyre::node {

/// Adds workers, or retires those with the highest indexes.
Step<> scale(Crew& crew, unsigned count);

/// Replaces each worker, one at a time, with a new process.
Step<> renew_workers(Crew& crew);

}  // namespace gyre::node
