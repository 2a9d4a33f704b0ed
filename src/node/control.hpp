// The control socket, by which the `gyre` command reaches the master. A client sends one line of
// JSON, a Request, and reads a Reply to the end of the stream.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/overview.hpp"
#include "node/release.hpp"

namespace gyre::node {

struct Request {
  /// Those before `reload` are answered at once, whatever change is under way.
  enum class Verb {
    status,
    stop,
    metrics,
    overview,
    inspect,
    log,
    cluster,
    reload,
    rollback,
    scale,
    upgrade,
    roll_out,
    live_setting
  };

  Verb verb;
  std::optional<Source> source = {};
  unsigned workers = 0;
  std::optional<std::string> program = {};
  std::optional<log::Level> level = {};
  /// Of a live setting. With no value, it is removed.
  std::string key = {};
  std::optional<std::string> value = {};
};

struct Reply {
  std::optional<std::string> failure = {};
  std::vector<std::string> lines = {};
  std::optional<Status> status = {};
  std::optional<std::string> metrics = {};
  std::optional<Overview> overview = {};
  std::vector<Inspection> inspections = {};
  std::optional<ClusterStatus> cluster = {};
};

/// Unlike ordinary JSON, it can hold a message or a path that is not UTF-8.
std::string encode(const Reply& reply);

/// Blocks for the reply. Nothing if no master is listening.
std::optional<Reply> ask_master(const RunFolder& folder, const Request& request);

}  // namespace gyre::node
