// The properties of a stage that cuts a stream into messages.
#pragma once

#include <gyre/net/stage_tester.hpp>
#include <gyre/net/stages.hpp>

#include "trial.hpp"

namespace gyre::fuzz {

/// The messages, or nothing if the input is refused.
std::optional<std::vector<std::string>> messages_of(const auto& stage, const Pieces& pieces) {
  net::StageTester receiver(stage);
  std::vector<std::string> messages;
  const auto keep = [&](const std::vector<std::string>& more) {
    messages.insert(messages.end(), more.begin(), more.end());
  };
  const Code refusal = refusal_of([&] {
    for (const std::string_view piece : pieces) {
      keep(receiver.receive(piece));
    }
    keep(receiver.end_input());
  });
  return refusal == Code::ok ? std::optional(messages) : std::nullopt;
}

/// `can_send` says which of the messages that the stage reads it also has to write.
void check_framing(const auto& stage, FuzzedDataProvider& input, const auto& can_send) {
  auto messages =
      require_any_split(input, [&](const Pieces& pieces) { return messages_of(stage, pieces); });
  if (!messages) {
    return;
  }
  for (const std::string& message : *messages) {
    require(message.size() <= stage.max_size, "no message is above max_size");
  }
  std::erase_if(*messages, [&](const std::string& message) { return !can_send(message); });
  net::StageTester sender(stage);
  for (const std::string& message : *messages) {
    sender.send(message);
  }
  require(messages_of(stage, {sender.take_sent()}) == messages, "what is sent is read back");
}

void check_framing(const auto& stage, FuzzedDataProvider& input) {
  check_framing(stage, input, [](std::string_view) { return true; });
}

}  // namespace gyre::fuzz
