#include <fmt/core.h>

#include "http/request_decoder.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

std::string describe(const http::Head& head) {
  require(head.path.starts_with('/') || head.path == "*", "a path starts with / or is *");
  require(!head.is_chunked || head.content_length == 0, "a body is framed in one way");
  return fmt::format("{} {} {} {} {} {} {} {} {}|", head.method, head.path, head.query, head.fields,
                     head.content_length, head.is_chunked, head.is_http_1_0, head.keeps_alive,
                     head.expects_continue);
}

std::string transcribe(const http::Limits& limits, Pieces pieces) {
  using Kind = http::RequestPart::Kind;
  // A head that trickles in is not judged until its line ends.
  pieces.emplace_back("\r\n");
  std::string transcript;
  decode_pieces(http::RequestDecoder(limits), pieces, [&](const auto& part, std::string_view) {
    if (part.kind == Kind::refusal) {
      // A head with two faults gets the status of whichever shows first, so that is left out.
      transcript += '!';
      return false;
    }
    transcript += part.kind == Kind::head ? describe(part.head) : std::string(part.body);
    transcript += part.is_last ? ";" : "";
    return true;
  });
  return transcript;
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  // Small limits bring their edges within reach of short inputs.
  const http::Limits limits =
      input.ConsumeBool() ? http::Limits{ByteSize{32}, ByteSize{96}} : http::Limits{};
  require_any_split(input, [&](const Pieces& pieces) { return transcribe(limits, pieces); });
}

}  // namespace gyre::fuzz
