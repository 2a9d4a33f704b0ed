#include "node/allowance.hpp"

#include <gtest/gtest.h>

#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

class Allowances : public ::testing::Test {
 protected:
  std::pair<unsigned, std::uint64_t> apply(std::string_view membership) const {
    node::Allowance allowance{.cores = 16, .memory = 1'000'000};
    allowance.apply_control_groups(folder.write("self", membership), folder.path("groups"));
    return {allowance.cores, allowance.memory};
  }

  TemporaryFolder folder;
};

TEST_F(Allowances, TakeTheTightestQuotaOfAGroupAndItsAncestorsRoundedUp) {
  folder.write("groups/pod/cpu.max", "250000 100000\n");
  folder.write("groups/pod/memory.max", "max\n");
  folder.write("groups/pod/app/cpu.max", "max 100000\n");
  folder.write("groups/pod/app/memory.max", "4096\n");
  EXPECT_EQ(apply("0::/pod/app\n"), std::pair(3U, std::uint64_t{4096}));
}

TEST_F(Allowances, ReadVersion1AsAContainerSeesIt) {
  folder.write("groups/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  folder.write("groups/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  folder.write("groups/memory/memory.limit_in_bytes", "8192\n");
  EXPECT_EQ(apply("5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n"),
            std::pair(1U, std::uint64_t{8192}));
}

TEST_F(Allowances, AreTheWholeMachineWithoutAQuota) {
  folder.write("groups/cpu/cpu.cfs_quota_us", "-1\n");
  folder.write("groups/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(apply("1:cpu:/\n0::/\n"), std::pair(16U, std::uint64_t{1'000'000}));
}

}  // namespace
}  // namespace gyre::testing
