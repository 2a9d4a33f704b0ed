// The table [durable] of gyre.toml, and the store that it chooses.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gyre/core/time.hpp>
#include <gyre/reflect/secret.hpp>

namespace gyre {
class Loop;
class SessionStore;
}  // namespace gyre

namespace gyre::sql {

/// As in sql::Options.
struct StoreOptions {
  std::optional<Secret> url;
  std::optional<Secret> password;
  unsigned pool_size = 16;
};

/// `lease` is that of a node of a cluster. Throws if the options are at fault.
std::shared_ptr<SessionStore> make_session_store(Loop& loop, const StoreOptions& options,
                                                 const std::string& state_dir,
                                                 std::optional<Duration> lease = {});

}  // namespace gyre::sql
