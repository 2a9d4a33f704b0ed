// The same coroutine on several cores: one loop accepts, and each thread's loop serves its share.
#pragma once

#include "proactor.hpp"

inline gyre::Step<> threads(gyre::net::Listener& listener, unsigned count) {
  return gyre::net::serve_on_threads(listener, count, take_logs);
}
