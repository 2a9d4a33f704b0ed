#include "observe/trace_headers.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gyre::trace {
namespace {

const std::string valid = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

TEST(TraceHeaders, AreReadAsTheyWereWritten) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const TraceContext sent{random() >> (round % 64), random() | 1, (random() >> (round % 64)) | 1,
                            round % 2 == 0};
    const TraceContext read = read_headers(write_traceparent(sent), "a=1").value();
    ASSERT_EQ(std::tie(read.id_high, read.id_low, read.span_id, read.is_sampled, read.state),
              std::tuple(sent.id_high, sent.id_low, sent.span_id, sent.is_sampled, "a=1"));
  }
}

TEST(TraceHeaders, AreRefusedUnlessEveryByteFits) {
  for (std::size_t index = 0; index < valid.size(); ++index) {
    for (const char wrong : {'A', 'g', ' ', '\0', valid[index] == '-' ? '0' : '-'}) {
      std::string damaged = valid;
      damaged[index] = wrong;
      ASSERT_FALSE(read_headers(damaged, "")) << damaged;
    }
    ASSERT_FALSE(read_headers(valid.substr(0, index), ""));
  }
  for (const std::string& text :
       {"ff" + valid.substr(2), valid + "-more", "01" + valid.substr(2) + "0",
        "00-" + std::string(32, '0') + valid.substr(35),
        valid.substr(0, 36) + std::string(16, '0') + "-01"}) {
    EXPECT_FALSE(read_headers(text, "")) << text;
  }
}

TEST(TraceHeaders, TakeALaterVersionAndLeaveOutAnUnfitState) {
  EXPECT_EQ(write_traceparent(read_headers("cc" + valid.substr(2) + "-more", "").value()), valid);
  EXPECT_EQ(read_headers(valid, std::string(513, 'a'))->state, "");
  EXPECT_EQ(read_headers(valid, "a=\xff")->state, "");
}

}  // namespace
}  // namespace gyre::trace
