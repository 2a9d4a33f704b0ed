#include <fmt/core.h>

#include "http/reply_decoder.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

std::string describe(const http::StatusHead& head) {
  require(head.status >= 101 && head.status <= 999, "a status has three digits");
  require(!head.is_chunked || head.content_length == 0, "a body is framed in one way");
  return fmt::format("{} {} {} {} {} {}|", head.status, head.fields, head.content_length,
                     head.is_chunked, head.is_framed, head.keeps_alive);
}

std::string transcribe(const http::Limits& limits, bool is_to_head, Pieces pieces) {
  using Kind = http::ReplyPart::Kind;
  // A head that trickles in is not judged until its line ends.
  pieces.emplace_back("\r\n");
  std::string transcript;
  decode_pieces(http::ReplyDecoder(limits, is_to_head), pieces,
                [&](const http::ReplyPart& part, std::string_view /*used*/) {
                  if (part.kind == Kind::refusal) {
                    transcript += '!';
                    return false;
                  }
                  transcript +=
                      part.kind == Kind::head ? describe(part.head) : std::string(part.body);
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
  const bool is_to_head = input.ConsumeBool();
  require_any_split(input,
                    [&](const Pieces& pieces) { return transcribe(limits, is_to_head, pieces); });
}

}  // namespace gyre::fuzz
