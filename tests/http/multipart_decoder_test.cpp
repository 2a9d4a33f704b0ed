#include "http/multipart_decoder.hpp"

#include <gtest/gtest.h>

#include "http/random_text.hpp"

namespace gyre::testing {
namespace {

TEST(MultipartParts, ComeBackHoweverTheyAreSplit) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::minstd_rand random(seed);
    std::vector<std::string> sent(random() % 4);
    std::string body = seed % 2 == 0 ? "" : "preamble\r\n";
    for (std::string& part : sent) {
      part = random_text(random() % 200, "\r\n-a", static_cast<unsigned>(random()));
      body += "--a-b\r\nContent-Disposition: form-data; name=a\r\n\r\n" + part + "\r\n";
    }
    body += "--a-b--";

    http::MultipartDecoder decoder("multipart/form-data; boundary=a-b");
    using Kind = http::MultipartEvent::Kind;
    std::vector<std::string> received;
    std::string unread;
    Kind last = Kind::part;
    while (last != Kind::end) {
      const auto [used, event] = decoder.decode(unread);
      last = event != nullptr ? event->kind : last;
      if (event == nullptr) {
        ASSERT_FALSE(body.empty()) << seed;
        const std::size_t count = 1 + (random() % 30);
        unread += body.substr(0, count);
        body.erase(0, count);
      } else if (last == Kind::part) {
        received.emplace_back();
      } else if (last == Kind::data) {
        received.back() += event->bytes;
      }
      unread.erase(0, used);
    }
    EXPECT_EQ(received, sent) << seed;
  }
}

}  // namespace
}  // namespace gyre::testing
