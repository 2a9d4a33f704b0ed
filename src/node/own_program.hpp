// Further processes of this program.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "node/channel.hpp"

namespace gyre::node {

inline const std::string own_program = "/proc/self/exe";

/// The descriptor at which such a process finds its end of its channel.
inline constexpr int inherited_channel = 3;

struct Spawned {
  pid_t pid;
  Descriptor channel;
};

/// Starts `gyre WORDS...`, with a launch message waiting on its channel.
Spawned spawn_with_channel(const std::string& program, std::vector<std::string> words,
                           std::string_view launch, std::span<const int> descriptors);

/// For that process. Throws if it was started in another way.
ChannelMessage take_launch_message();

}  // namespace gyre::node
