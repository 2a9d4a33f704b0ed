#include "framing.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const net::Lines stage{.max_size = input.ConsumeIntegral<std::uint8_t>(),
                         .sends_crlf = input.ConsumeBool()};
  check_framing(stage, input, [](std::string_view line) { return !line.contains('\r'); });
}
