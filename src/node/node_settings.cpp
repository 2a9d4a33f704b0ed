#include "node/node_settings.hpp"

#include <fmt/core.h>

#include <gyre/core/error.hpp>
#include <gyre/reflect/type.hpp>

#include "node/allowance.hpp"

namespace gyre::node {
namespace {

constexpr unsigned most_workers = 1024;

void check(const reflect::Document& document, const NodeSettings& settings) {
  using namespace std::chrono_literals;
  const auto require = [&](bool holds, std::string_view key, std::string_view rule) {
    if (!holds) {
      throw Error(Code::invalid_argument, fmt::format("{}: {} {}", document.where(key), key, rule));
    }
  };
  require(!settings.modules.empty(), "modules",
          R"(names no module; add a line such as modules = ["hello.so"])");
  require(*settings.workers >= 1 && *settings.workers <= most_workers, "workers",
          fmt::format("must be from 1 to {}; leave it out for one per core", most_workers));
  require(settings.hang_timeout >= 100ms, "hang_timeout", "must be at least 100ms");

  const http::Limits& http = settings.http;
  for (const auto& [key, span] : {std::pair{"start_timeout", settings.start_timeout},
                                  {"http.idle_timeout", http.idle_timeout},
                                  {"http.header_timeout", http.header_timeout},
                                  {"http.body_timeout", http.body_timeout},
                                  {"http.request_timeout", http.request_timeout}}) {
    require(span > 0ms, key, R"(must be above 0; write "forever" for no limit)");
  }
  for (const auto& [key, size] : {std::pair{"http.max_request_line", http.max_request_line},
                                  {"http.max_headers", http.max_headers}}) {
    require(size.bytes >= 64 && size.bytes <= (1U << 20), key, "must be from 64 bytes to 1MiB");
  }
}

}  // namespace

NodeSettings NodeSettings::read(reflect::Document& document) {
  NodeSettings settings{};
  document.read("", reflect::type_of<NodeSettings>(), &settings);
  const Allowance allowance = Allowance::of_this_process();
  settings.listen = settings.listen.value_or(net::Address());
  settings.workers = settings.workers.value_or(std::min(allowance.cores, most_workers));
  settings.session_memory = settings.session_memory.value_or(ByteSize{allowance.memory / 2});
  check(document, settings);
  return settings;
}

}  // namespace gyre::node
