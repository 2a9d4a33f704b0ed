#include "http/request_decoder.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <random>

namespace gyre::http {
namespace {

// What the decoder makes of `bytes` when they arrive in pieces whose sizes `next_size` gives.
// Each call sees an allocation of exactly the input's size, so ASan catches a read past its end.
std::string transcribe(std::string_view bytes, const std::function<std::size_t()>& next_size,
                       const Limits& limits = {}) {
  RequestDecoder decoder(limits);
  std::string transcript;
  std::string unread;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, next_size());
    bytes.remove_prefix(piece.size());
    unread += piece;
    for (bool has_more = true; has_more && !unread.empty();) {
      std::vector<char> input(unread.begin(), unread.end());
      const auto [used, part] = decoder.decode(input);
      unread.erase(0, used);
      has_more = part != nullptr;
      if (!has_more) {
        break;
      }
      if (part->kind == RequestPart::Kind::refusal) {
        return transcript + fmt::format("!{}", part->refusal.status);
      }
      const Head& head = part->head;
      transcript += part->kind == RequestPart::Kind::body
                        ? std::string(part->body)
                        : fmt::format("{} {} {}{}{}|", head.method, head.path, head.query,
                                      head.keeps_alive ? "" : " close",
                                      head.expects_continue ? " continue" : "");
      transcript += part->is_last ? ";" : "";
    }
  }
  return transcript;
}

std::string whole(std::string_view bytes, const Limits& limits = {}) {
  return transcribe(bytes, [] { return SIZE_MAX; }, limits);
}

const std::string post = "POST / HTTP/1.1\r\nHost: a\r\n";
const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";

const std::vector<std::pair<std::string, std::string>> samples = {
    {"GET / HTTP/1.0\r\n\r\n", "GET /  close|;"},
    {"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n", "GET / |;"},
    {"GET /a?b=c?d HTTP/1.1\r\nhOsT:\ta:80 \r\nConnection: te, Close\r\n\r\n",
     "GET /a b=c?d close|;"},
    {"\r\n\r\nGET /caf\xc3\xa9 HTTP/1.1\r\nHost: [::1]\r\nX: \xff\t\r\nY:\r\n\r\n",
     "GET /caf\xc3\xa9 |;"},
    {"GET HTTP://a:1/b?c HTTP/1.1\r\nHost: a\r\n\r\n", "GET /b c|;"},
    {"GET http://a?c HTTP/1.9\r\nHost: a\r\n\r\n", "GET / c|;"},
    {"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n", "OPTIONS * |;"},
    {post + "Content-Length: 003\r\n\r\nabc\r\n" + post + "\r\n", "POST / |abc;POST / |;"},
    {post + "Expect: 100-Continue\r\nContent-Length: 1\r\n\r\n", "POST /  continue|"},
    {"POST / HTTP/1.0\r\nExpect: 100-continue\r\n\r\n", "POST /  close|;"},
    {chunked + "2 ;a=\"b\"\r\nab\r\nA\r\n0123456789\r\n00\r\nSum: 1\r\n\r\n",
     "POST / |ab0123456789;"},

    {"GET / HTTP/1.1\r\n\r\n", "!400"},
    {post + "Host: a\r\n\r\n", "!400"},
    {"GET / HTTP/1.1\r\nHost: a b\r\n\r\n", "!400"},
    {"GET / HTTP/1.1\nHost: a\n\n", "!400"},
    {"GET  / HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET /a\tb HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET a HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET * HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET http://user@a/ HTTP/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET / http/1.1\r\nHost: a\r\n\r\n", "!400"},
    {"GET /\r\n", "!400"},
    {"\x16\x03\x01", "!400"},
    {"PRI * HTTP/2.0\r\n\r\n", "!505"},
    {"CONNECT a:80 HTTP/1.1\r\nHost: a\r\n\r\n", "!501"},
    {post + "X : y\r\n\r\n", "!400"},
    {post + "X: y\r\n folded\r\n\r\n", "!400"},
    {post + ": y\r\n\r\n", "!400"},
    {post + "X: a\rb\r\n\r\n", "!400"},
    {post + "X: a" + '\0' + "b\r\n\r\n", "!400"},
    {post + "Expect: tea\r\n\r\n", "!417"},
    {post + "Content-Length: 1\r\nContent-Length: 1\r\n\r\na", "!400"},
    {post + "Content-Length: 1, 1\r\n\r\na", "!400"},
    {post + "Content-Length: +1\r\n\r\na", "!400"},
    {post + "Content-Length: -1\r\n\r\n", "!400"},
    {post + "Content-Length: 0x1\r\n\r\n", "!400"},
    {post + "Content-Length:\r\n\r\n", "!400"},
    {post + "Content-Length: 18446744073709551617\r\n\r\na", "!413"},
    {post + "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n", "!400"},
    {post + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n", "!400"},
    {post + "Transfer-Encoding: chunked, gzip\r\n\r\n", "!400"},
    {post + "Transfer-Encoding: xchunked\r\n\r\n", "!400"},
    {post + "Transfer-Encoding:\r\n\r\n", "!400"},
    {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "!501"},
    {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "!400"},
    {chunked + "1\nab", "POST / |!400"},
    {chunked + "1;a\nb\r\n", "POST / |!400"},
    {chunked + "1 \r\n", "POST / |!400"},
    {chunked + "0x1\r\n", "POST / |!400"},
    {chunked + "-1\r\n", "POST / |!400"},
    {chunked + "\r\n", "POST / |!400"},
    {chunked + "10000000000000001\r\n", "POST / |!400"},
    {chunked + "1\r\nab\r\n", "POST / |a!400"},
    {chunked + "0\r\nGET / HTTP/1.1\r\n\r\n", "POST / |!400"},
};

TEST(RequestDecoder, ReadsWhatIsClearAndRefusesWhatIsNotOnEveryInstructionSet) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const auto& [bytes, expected] : samples) {
      EXPECT_EQ(whole(bytes), expected) << hwy::TargetName(target) << ": " << bytes;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(RequestDecoder, FindsAControlByteAtEveryPosition) {
  for (std::size_t before = 0; before < 80; ++before) {
    for (const std::size_t after : {0, 1, 40}) {
      const std::string start = post + "X: " + std::string(before, 'v');
      const std::string end = std::string(after, 'v') + "\r\n\r\n";
      EXPECT_EQ(whole(fmt::format("{}\x7f{}", start, end)), "!400");
      EXPECT_EQ(whole(fmt::format("{}\x80{}", start, end)), "POST / |;");
    }
  }
}

TEST(RequestDecoder, EnforcesEachLimitAtItsEdge) {
  const Limits limits{.max_request_line = {100}, .max_headers = {200}};
  const auto line = [](std::size_t size) {
    return "GET /" + std::string(size - 16, 'a') + " HTTP/1.0\r\n\r\n";
  };
  const auto headers = [](std::size_t size) {
    return "GET / HTTP/1.0\r\nX: " + std::string(size - 7, 'a') + "\r\n\r\n";
  };
  EXPECT_THAT(whole(line(100), limits), ::testing::EndsWith(";"));
  EXPECT_EQ(whole(line(101), limits), "!414");
  EXPECT_THAT(whole(headers(200), limits), ::testing::EndsWith(";"));
  EXPECT_EQ(whole(headers(201), limits), "!431");

  const auto byte_by_byte = [] { return 1; };
  const std::string endless(400, 'a');
  EXPECT_EQ(transcribe("GET /" + endless, byte_by_byte, limits), "!414");
  EXPECT_EQ(transcribe(post + "X: " + endless, byte_by_byte, limits), "!431");
  EXPECT_EQ(transcribe(chunked + "1;" + endless, byte_by_byte, limits), "POST / |!400");
  EXPECT_EQ(transcribe(chunked + "0\r\nX: " + endless, byte_by_byte, limits), "POST / |!431");

  std::string many = "GET / HTTP/1.0\r\n";
  for (unsigned count = 0; count < Limits::max_header_count; ++count) {
    many += "X:\r\n";
  }
  EXPECT_THAT(whole(many + "\r\n"), ::testing::EndsWith(";"));
  EXPECT_EQ(whole(many + "X:\r\n\r\n"), "!431");
}

TEST(RequestDecoder, GivesTheSameResultHoweverMutatedInputIsSplit) {
  std::mt19937 random(1);
  constexpr std::string_view spice("\r\n \t:;,0aF?\0\x7f\xff", 14);
  for (int round = 0; round < 4000; ++round) {
    std::string bytes = samples[random() % 11].first + samples[random() % samples.size()].first;
    for (auto edits = random() % 3; edits > 0; --edits) {
      bytes.replace(random() % bytes.size(), random() % 2, random() % 2,
                    spice[random() % spice.size()]);
    }
    // A fault in an unfinished line may be noticed only when the line ends.
    bytes += "\r\n\r\n";
    ASSERT_EQ(transcribe(bytes, [&] { return 1 + (random() % 9); }), whole(bytes)) << bytes;
  }
}

}  // namespace
}  // namespace gyre::http
