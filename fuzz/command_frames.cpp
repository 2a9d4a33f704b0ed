#include <gyre/net/stages.hpp>

#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const net::CommandFrames stage;
  const std::string frame = input.ConsumeRemainingBytesAsString();
  net::Command command;
  if (refusal_of([&] { command = stage.decode(frame); }) == Code::ok) {
    require(stage.encode(command) == frame, "a frame is written as it was read");
  }
}
