#include <fmt/core.h>

#include "nats/parcel.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

std::string transcribe(const Pieces& pieces) {
  std::string transcript;
  decode_pieces(
      nats::Decoder(), pieces, [&](const nats::Utterance& said, std::string_view /*bytes*/) {
        if (said.kind == nats::Utterance::Kind::malformed) {
          transcript += '!';
          return false;
        }
        const std::unique_ptr<nats::Parcel> parcel = nats::Parcel::from(said);
        transcript += fmt::format("{} {} {} {} {}\n", std::to_underlying(said.kind), said.subject,
                                  said.text, said.status, parcel ? parcel->receipt.id : "");
        return true;
      });
  return transcript;
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  require_any_split(input, transcribe);
}

}  // namespace gyre::fuzz
