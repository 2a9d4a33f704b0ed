// What the logging server does with a line. It never blocks, and any thread may call it.
#pragma once

#include <gyre/observe/log.hpp>

inline void record(std::string_view line) {
  gyre::log::info("record", {{"line", line}});
}
