#include "net/proxy_header.hpp"

#include <tuple>

#include "trial.hpp"

namespace gyre::fuzz {
namespace {

auto transcribe(const Pieces& pieces) {
  net::ProxyHeader header;
  Buffer plain;
  Buffer wire;
  std::string sent;
  std::size_t used = 0;
  const Code refusal = refusal_of([&] {
    for (const std::string_view piece : pieces) {
      sent += piece;
      const std::vector<char> unread(sent.data() + used, sent.data() + sent.size());
      std::string_view rest(unread.data(), unread.size());
      header.decode(rest, plain, wire);
      used = sent.size() - rest.size();
    }
  });
  require(header.is_established() || plain.empty(), "nothing passes ahead of the header");
  require(sent.ends_with(plain.view()), "what follows the header passes unchanged");
  return std::tuple(refusal, header.is_established(), header.source(), std::string(plain.view()));
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  require_any_split(input, transcribe);
}

}  // namespace gyre::fuzz
