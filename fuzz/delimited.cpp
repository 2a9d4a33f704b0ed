#include "framing.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  // Some of these overlap themselves, which is where a resumed search can go wrong.
  const net::Delimited stage{.delimiter = input.PickValueInArray({";", "||", "aba", "\r\n\r\n"}),
                             .max_size = input.ConsumeIntegral<std::uint8_t>()};
  check_framing(stage, input);
}
