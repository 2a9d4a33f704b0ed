#include "node/peer_codec.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "node/slot_table.hpp"

namespace gyre::node {
namespace {

std::string random_text(std::mt19937& random) {
  std::string text(random() % 40, '\0');
  std::ranges::generate(text, [&] { return static_cast<char>(random()); });
  return text;
}

TEST(PeerCodec, CarriesAnyBytesAndWaitsForWholeFrames) {
  std::mt19937 random(1);
  PeerDecoder decoder;
  for (std::uint64_t id = 0; id < 300; ++id) {
    const std::array texts{random_text(random), random_text(random), random_text(random)};
    Buffer wire;
    write_call(wire, id,
               {"Type",
                "method",
                texts[0],
                texts[1],
                texts[2],
                "once",
                CallMode::if_exists,
                0,
                {{id, 2, 3, id % 2 == 0, id % 3 == 0, texts[1]}, texts[2]}});
    const std::size_t size = wire.size();
    write_outcome(wire, id, {Code::conflict, false, Buffer(texts[0]), texts[1]});

    ASSERT_EQ(decoder.decode({wire.data(), random() % size}).message, nullptr);
    const auto [used, frame] = decoder.decode({wire.data(), wire.size()});
    ASSERT_EQ(used, size);
    const Call& call = frame->call;
    EXPECT_EQ(std::tie(frame->id, call.type, call.method, call.key, call.arguments, call.chain),
              std::tuple(id, "Type", "method", texts[0], texts[1], texts[2]));
    EXPECT_EQ(call.mode, CallMode::if_exists);
    const TraceContext& trace = call.cause.trace;
    EXPECT_EQ(std::tie(trace.id_high, trace.id_low, trace.span_id, trace.is_sampled,
                       trace.is_shared, trace.state, call.cause.cmd),
              std::tuple(id, 2, 3, id % 2 == 0, id % 3 == 0, texts[1], texts[2]));

    const PeerFrame& outcome = *decoder.decode({wire.data() + size, wire.size() - size}).message;
    EXPECT_EQ(std::tie(outcome.code, outcome.was_found, outcome.payload, outcome.field),
              std::tuple(Code::conflict, false, texts[0], texts[1]));
  }
}

TEST(PeerCodec, StaysInsideDamagedFrames) {
  std::mt19937 random(2);
  PeerDecoder decoder;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Buffer wire;
    write_call(wire, 1, {"Type", "method", "key", "[1]", ""});
    std::vector<char> bytes(wire.view().begin(), wire.view().end());
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto [used, frame] = decoder.decode(bytes);
    ASSERT_LE(used, bytes.size());
    refused += frame != nullptr && frame->kind == PeerFrame::Kind::malformed ? 1 : 0;
  }
  EXPECT_GT(refused, 1000);
}

TEST(PeerCodec, RefusesAnotherVersion) {
  Buffer wire;
  write_hello(wire);
  EXPECT_EQ(wire.view(), std::string_view("\x09\0\0\0\x01gyre\x03\0\0\0", 13));
  wire.data()[9] = 1;
  EXPECT_EQ(PeerDecoder().decode({wire.data(), wire.size()}).message->kind,
            PeerFrame::Kind::malformed);
}

// XXH3 of no bytes is 0x2d06800538d394c2, by its specification's test vectors.
TEST(Slots, AreTheTopBitsOfXxh3AndAreSharedOutEvenly) {
  EXPECT_EQ(slot_of(""), 0x2d06);
  const auto table = SlotTable::dealt_to(3);
  std::array<int, 3> counts{};
  for (int key = 0; key < 30'000; ++key) {
    ++counts.at(table.owner_of(slot_of(std::to_string(key))));
  }
  for (const int count : counts) {
    EXPECT_NEAR(count, 10'000, 400);
  }
}

}  // namespace
}  // namespace gyre::node
