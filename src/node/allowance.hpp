// How much of the machine this process may use, which in a container is less than there is.
#pragma once

#include <cstdint>
#include <filesystem>

namespace gyre::node {

struct Allowance {
  unsigned cores;
  std::uint64_t memory;
  /// For each process.
  std::uint64_t descriptors = 0;

  /// From the CPU affinity, the physical memory and the control groups. It first raises the limit
  /// on descriptors as far as it may.
  static Allowance of_this_process();

  /// Lowers both to the quotas of the groups in `membership`, which has the form of
  /// /proc/self/cgroup, and of their ancestors. `mount` is where the groups are, in either version.
  void apply_control_groups(const std::filesystem::path& membership,
                            const std::filesystem::path& mount);
};

}  // namespace gyre::node
