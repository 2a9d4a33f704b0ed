#include "http/deflate.hpp"
#include "http/frames.hpp"
#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const http::FrameRules rules{input.ConsumeBool(), input.ConsumeIntegral<std::uint16_t>(),
                               input.ConsumeBool(), input.ConsumeBool()};
  http::DeflateTerms::parse("permessage-deflate;" + input.ConsumeRandomLengthString(64),
                            rules.is_masked);
  require_any_split(input, [&](const Pieces& pieces) {
    std::string transcript;
    decode_pieces(
        http::FrameDecoder(rules), pieces, [&](const auto& message, std::string_view /*bytes*/) {
          require(message.opcode >= http::Opcode::close || message.payload.size() <= rules.max_size,
                  "no message is above max_size");
          transcript += std::to_string(message.code) + std::string(message.payload) +
                        static_cast<char>(message.opcode);
          return !message.is_fault;
        });
    return transcript;
  });
}
