#include "net/percent.hpp"

#include <fmt/core.h>

#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const net::Plus plus = input.ConsumeBool() ? net::Plus::is_space : net::Plus::is_itself;
  const std::vector<char> bytes = input.ConsumeRemainingBytes<char>();
  const std::string_view text(bytes.data(), bytes.size());
  std::string scratch;
  require(net::percent_decode(text, plus, scratch).size() <= text.size(), "text never grows");

  std::string escaped;
  for (const char byte : text) {
    if (byte == ' ' && plus == net::Plus::is_space) {
      escaped += '+';
    } else if (byte == '%' || byte == '+' || byte % 2 != 0) {
      escaped += fmt::format("%{:02x}", static_cast<unsigned char>(byte));
    } else {
      escaped += byte;
    }
  }
  require(net::percent_decode(escaped, plus, scratch) == text, "an escape is decoded just once");
}
