#include "http/request_decoder.hpp"

namespace gyre::http {

net::Decoded<RequestPart> RequestDecoder::decode(std::span<char> input) {
  std::string_view rest(input.data(), input.size());
  if (part_.kind == RequestPart::Kind::refusal) [[unlikely]] {
    return {input.size()};
  }
  const Parsed parsed = body_.is_active() ? read_body(rest) : read_head(rest);
  if (parsed == Parsed::refused) [[unlikely]] {
    part_.kind = RequestPart::Kind::refusal;
  }
  return {input.size() - rest.size(), parsed != Parsed::incomplete ? &part_ : nullptr};
}

Parsed RequestDecoder::read_head(std::string_view& rest) {
  // RFC 9112 2.2: some clients send an empty line after a body.
  while (rest.starts_with("\r\n")) [[unlikely]] {
    rest.remove_prefix(2);
  }
  if (rest.empty() || rest == "\r" || !watch_.is_worth_parsing(rest, limits_)) [[unlikely]] {
    return Parsed::incomplete;
  }
  Head& head = part_.head;
  const Parsed parsed = parse_head(rest, limits_, head, part_.refusal);
  watch_.note(parsed, rest);
  if (parsed == Parsed::complete) {
    rest.remove_prefix(head.bytes.size());
    part_.kind = RequestPart::Kind::head;
    part_.is_last = !head.has_body();
    if (!part_.is_last) {
      body_.start(head);
    }
  }
  return parsed;
}

Parsed RequestDecoder::read_body(std::string_view& rest) {
  const Parsed parsed = body_.read(rest, part_.body, part_.refusal);
  part_.kind = RequestPart::Kind::body;
  part_.is_last = parsed == Parsed::complete && !body_.is_active();
  return parsed;
}

}  // namespace gyre::http
