#include "framing.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const net::LengthPrefix stage{
      .bytes = input.ConsumeIntegralInRange(1U, 8U),
      .order = input.ConsumeBool() ? std::endian::big : std::endian::little,
      .max_size = input.ConsumeBool() ? SIZE_MAX : input.ConsumeIntegral<std::uint8_t>()};
  check_framing(stage, input);
}
