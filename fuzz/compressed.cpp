#include <gyre/net/stages.hpp>

#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  using Format = net::Compressed::Format;
  const Format format = input.ConsumeBool() ? Format::zstd : Format::gzip;
  const net::Compressed limited{format, input.ConsumeIntegral<std::uint16_t>()};
  const std::string bytes = input.ConsumeRemainingBytesAsString();

  std::string plain;
  refusal_of([&] { plain = limited.decode(bytes); });
  require(plain.size() <= limited.max_size, "no message is above max_size");

  const std::string packed = net::Compressed{format}.encode(bytes);
  const Code refusal = refusal_of([&] { plain = limited.decode(packed); });
  if (bytes.size() > limited.max_size) {
    require(refusal == Code::too_large, "a message above max_size is too large");
  } else {
    require(refusal == Code::ok && plain == bytes, "what is sent is read back");
  }
  const std::string_view cut(packed.data(), packed.size() - 1);
  require(refusal_of([&] { limited.decode(cut); }) != Code::ok, "a cut message is refused");
}
