#include "nats/parcel.hpp"

#include <fmt/core.h>

#include <charconv>

#include "net/digest.hpp"
#include "reflect/wording.hpp"

namespace gyre::nats {

// The subject is $JS.ACK.STREAM.CONSUMER.ATTEMPT.SEQUENCE.DELIVERY.TIME.PENDING, or the same with a
// domain and an account after ACK, and perhaps more at the end.
std::unique_ptr<Parcel> Parcel::from(const Utterance& message) {
  constexpr std::size_t short_form = 9;
  constexpr std::size_t longest_once = 256;
  std::vector<std::string_view> words;
  for (std::string_view rest = message.reply_to; !rest.empty();) {
    words.push_back(reflect::take_until(rest, '.'));
  }
  if (!message.reply_to.starts_with("$JS.ACK.") || words.size() < short_form ||
      words.size() == short_form + 1) {
    return nullptr;
  }
  const std::span own = std::span(words).subspan(words.size() == short_form ? 2 : 4);
  auto parcel = std::make_unique<Parcel>();
  parcel->payload = message.text;
  parcel->ack_subject = message.reply_to;
  parcel->stamp = fmt::format("{}-{}", own[3], own[5]);
  const std::string_view id = message.header("Nats-Msg-Id").value_or("");
  parcel->receipt.id = fmt::format("{}/{}/{}", own[0], own[1], id.empty() ? parcel->stamp : id);
  if (parcel->receipt.id.size() > longest_once) {
    parcel->receipt.id = net::to_hex(net::digest("SHA256", parcel->receipt.id));
  }
  std::from_chars(own[2].begin(), own[2].end(), parcel->receipt.attempt);
  parcel->traceparent = message.header("traceparent").value_or("");
  parcel->tracestate = message.header("tracestate").value_or("");
  return parcel;
}

}  // namespace gyre::nats
