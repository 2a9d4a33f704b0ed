#include "http/reply_decoder.hpp"

namespace gyre::http {

net::Decoded<ReplyPart> ReplyDecoder::decode(std::span<const char> input) {
  std::string_view rest(input.data(), input.size());
  if (rest.empty() || state_ == State::stopped) {
    return {};
  }
  const Parsed parsed = state_ == State::head ? read_head(rest) : read_body(rest);
  if (parsed == Parsed::refused) {
    state_ = State::stopped;
    part_.kind = ReplyPart::Kind::refusal;
  }
  return {input.size() - rest.size(), parsed != Parsed::incomplete ? &part_ : nullptr};
}

Parsed ReplyDecoder::read_head(std::string_view& rest) {
  constexpr unsigned most_interim = 100;
  while (!rest.empty() && watch_.is_worth_parsing(rest, limits_)) {
    const Parsed parsed = parse_reply_head(rest, limits_, part_.head, part_.refusal);
    watch_.note(parsed, rest);
    if (parsed != Parsed::complete) {
      return parsed;
    }
    rest.remove_prefix(part_.head.bytes.size());
    if (part_.head.status >= 200 || part_.head.status == 101) {
      accept_head();
      return Parsed::complete;
    }
    if (++interim_count_ > most_interim) {
      part_.refusal = {400, "there are too many interim replies"};
      return Parsed::refused;
    }
  }
  return Parsed::incomplete;
}

// RFC 9112 6.3.
void ReplyDecoder::accept_head() {
  StatusHead& head = part_.head;
  interim_count_ = 0;
  part_.kind = ReplyPart::Kind::head;
  if (head.status == 101) {
    state_ = State::stopped;
  } else if (is_to_head_ || head.status == 204 || head.status == 304) {
    state_ = State::head;
  } else if (!head.is_framed) {
    state_ = State::unframed_body;
    head.keeps_alive = false;
  } else if (head.has_body()) {
    state_ = State::framed_body;
    body_.start(head);
  }
  part_.is_last = state_ == State::head || state_ == State::stopped;
}

Parsed ReplyDecoder::read_body(std::string_view& rest) {
  part_.kind = ReplyPart::Kind::body;
  if (state_ == State::unframed_body) {
    part_.body = std::exchange(rest, {});
    return Parsed::complete;
  }
  const Parsed parsed = body_.read(rest, part_.body, part_.refusal);
  part_.is_last = !body_.is_active();
  state_ = part_.is_last ? State::head : state_;
  return parsed;
}

}  // namespace gyre::http
