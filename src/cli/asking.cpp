#include "cli/asking.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace gyre::cli {

// Reads only state_dir, so that a mistake elsewhere in the file does not lock the operator out.
std::optional<Reached> ask(const Options& options, const node::Request& request) {
  node::Whereabouts whereabouts{};
  reflect::Document::peek(options.file, options.source().overrides,
                          reflect::type_of<node::Whereabouts>(), &whereabouts);
  if (auto folder = node::RunFolder::find(whereabouts.state_dir.text)) {
    if (auto reply = node::ask_master(*folder, request)) {
      if (reply->failure) {
        throw Error(Code::internal, *reply->failure);
      }
      return Reached{std::move(*folder), std::move(*reply)};
    }
  }
  fmt::print(stderr, "gyre: no service is running with the state_dir {}\n",
             whereabouts.state_dir.text);
  return std::nullopt;
}

int ask_for_change(const Options& options, node::Request request) {
  request.source = options.source();
  request.source->file = std::filesystem::absolute(options.file);
  const std::optional<Reached> reached = ask(options, request);
  if (!reached) {
    return not_running;
  }
  for (const std::string& line : reached->reply.lines) {
    fmt::print("{}{}\n", &line == &reached->reply.lines.front() ? "" : "  ", line);
  }
  return EXIT_SUCCESS;
}

}  // namespace gyre::cli
