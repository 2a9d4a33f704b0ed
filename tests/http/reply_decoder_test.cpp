#include "http/reply_decoder.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace gyre::testing {
namespace {

std::string transcribe_replies(std::string_view wire,
                               const std::function<std::size_t()>& next_size) {
  using Kind = http::ReplyPart::Kind;
  const http::Limits limits;
  http::ReplyDecoder decoder(limits, false);
  std::string transcript;
  for (std::string unread; !wire.empty();) {
    const std::string_view piece = wire.substr(0, next_size());
    wire.remove_prefix(piece.size());
    unread += piece;
    for (bool has_part = true; has_part;) {
      const auto [used, part] = decoder.decode(unread);
      has_part = part != nullptr;
      if (has_part && part->kind == Kind::refusal) {
        return transcript + "!";
      }
      if (has_part) {
        transcript += part->kind == Kind::head ? part->head.bytes : part->body;
        transcript += part->is_last ? ";" : "";
      }
      unread.erase(0, used);
    }
  }
  return transcript;
}

TEST(ReplyDecoder, HowTheBytesAreSplitChangesNothingEvenIfOneIsWrong) {
  const std::string sound =
      "HTTP/1.1 100 \r\n\r\n"
      "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc"
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n0\r\n\r\n"
      "HTTP/1.0 200 OK\r\n\r\nrest\r\n";
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string wire = sound;
    wire[random() % (wire.size() - 2)] = "\r\n :0a\t"[random() % 8];
    ASSERT_EQ(transcribe_replies(wire, [&] { return 1 + (random() % 9); }),
              transcribe_replies(wire, [&] { return wire.size(); }));
  }
}

}  // namespace
}  // namespace gyre::testing
