#include "nats/codec.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "nats/parcel.hpp"

namespace gyre::nats {
namespace {

using Kind = Utterance::Kind;

TEST(NatsCodec, CarriesAnyBytesAndWaitsForWholeMessages) {
  std::mt19937 random(1);
  Decoder decoder;
  for (int round = 0; round < 500; ++round) {
    std::string payload(random() % 60, '\0');
    std::ranges::generate(payload, [&] { return "\r\n M\xff"[random() % 6]; });
    const std::string_view headers = round % 2 == 0 ? "" : "A: b\r\nnats-msg-id:  7 \r\n";
    const std::string_view reply_to = round % 3 == 0 ? "" : "back";
    Buffer out;
    write_message(out, {"orders 42", payload, headers}, reply_to);
    // A server's line differs only in its verb, and in the subscription after the subject.
    std::string wire(out.view());
    wire.replace(wire.find("PUB"), 3, "MSG");

    ASSERT_EQ(decoder.decode({wire.data(), random() % wire.size()}).message, nullptr);
    const auto [used, said] = decoder.decode(wire);
    ASSERT_EQ(used, wire.size());
    ASSERT_EQ(std::tie(said->kind, said->subject, said->subscription, said->reply_to, said->text),
              std::tuple(Kind::message, "orders", 42, reply_to, payload));
    ASSERT_EQ(said->header("Nats-Msg-Id").value_or("none"), headers.empty() ? "none" : "7");
  }
}

TEST(NatsCodec, RefusesWhatIsMalformed) {
  for (const std::string& wire : std::vector<std::string>{
           "MSG a 1\r\n", "MSG a x 0\r\n\r\n", "MSG a 1 -1\r\n", "MSG a 1 1\r\nabc",
           "MSG a 1 99999999999\r\n", "HMSG a 1 5 4\r\n", "MSG a 1 b c 0\r\n\r\n",
           "HTTP/1.1 400\r\n", std::string(70'000, 'x')}) {
    Decoder decoder;
    EXPECT_EQ(decoder.decode(wire).message->kind, Kind::malformed) << wire.substr(0, 30);
  }
}

TEST(NatsCodec, TellsTheServersStatusFromAPublishersHeaderAndReadsBothAckSubjects) {
  Decoder decoder;
  const auto with = [](std::string_view reply_to) {
    return fmt::format("HMSG a 1 {} 16 16\r\nNATS/1.0 408\r\n\r\n\r\n", reply_to);
  };
  EXPECT_EQ(decoder.decode(with("")).message->status, 408);
  for (const char* subject :
       {"$JS.ACK.s.c.3.17.5.999.0", "$JS.ACK.domain.account.s.c.3.17.5.999.0.x"}) {
    const std::string wire = with(subject);
    const Utterance& said = *decoder.decode(wire).message;
    EXPECT_EQ(said.status, 0);
    EXPECT_EQ(Parcel::from(said)->receipt.attempt, 3U);
    EXPECT_EQ(Parcel::from(said)->receipt.id, "s/c/17-999");
  }
}

}  // namespace
}  // namespace gyre::nats
