// A value of `--set`, or a whole gyre.toml, as far as the node's settings.

#include <gyre/reflect/type.hpp>

#include "node/node_settings.hpp"
#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const bool is_override = input.ConsumeBool();
  const std::string text = input.ConsumeRemainingBytesAsString();
  // These would have it read this machine's files and variables.
  if (!is_override && (text.contains("file") || text.contains("env") || text.contains('\\'))) {
    return;
  }
  std::vector<reflect::Override> overrides{{"modules=a.so"}};
  if (is_override) {
    overrides.push_back({text});
  }
  refusal_of([&] {
    auto document =
        reflect::Document::parse(is_override ? "" : text, "gyre.toml", {}).overlaid(overrides);
    auto copy = reflect::Document::restore(document.save());
    require(copy.differences(document).empty(), "a worker gets the master's settings");
    node::NodeSettings settings{};
    document.read("", reflect::type_of<node::NodeSettings>(), &settings);
  });
}
