// What the client has to know of a command, from its words.
#pragma once

#include <optional>

#include <gyre/core/time.hpp>
#include <gyre/redis/command.hpp>

namespace gyre::redis {

std::string_view name_of(const Command& command);

/// Throws if it would change the state of a connection that others share.
void check_stateless(const Command& command);

/// For how long the server may keep it waiting, if it is one that blocks.
std::optional<Duration> blocking_time(const Command& command);

/// Whether its reply is a list of what was stored.
bool lists_values(const Command& command);

/// Whether it is about all keys, of which a cluster's node has only some.
bool needs_every_node(const Command& command);

/// False for one that is not known to be a read.
bool is_read(const Command& command);

/// The cluster's slot for its first key. It is a guess, which a redirection corrects.
std::optional<std::uint16_t> slot_of(const Command& command);

/// By the Redis Cluster specification: CRC16 of the key, or of its {hash tag}.
std::uint16_t hash_slot(std::string_view key);

}  // namespace gyre::redis
