// Fills a user's value from a reply, alike from RESP2 and RESP3.
#pragma once

#include <gyre/reflect/descriptor.hpp>

#include "redis/resp.hpp"

namespace gyre::redis {

/// Throws an error that the reply holds, or `internal` if it does not fit.
void read_reply(Reader& reader, const reflect::Type& type, void* value);

/// Whether the error says that the command has not run, and may succeed in a while.
bool is_passing(std::string_view error);

}  // namespace gyre::redis
