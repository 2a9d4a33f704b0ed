#include "node/allowance.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

namespace gyre::node {
namespace {

namespace fs = std::filesystem;

// Each is 0 where the file is missing, or says "max" or -1 for no limit.
std::array<std::int64_t, 2> read_numbers(const fs::path& file) {
  std::array<std::int64_t, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return {std::max<std::int64_t>(numbers[0], 0), numbers[1]};
}

void apply_group(Allowance& allowance, const fs::path& group) {
  const std::array version_1{read_numbers(group / "cpu.cfs_quota_us")[0],
                             read_numbers(group / "cpu.cfs_period_us")[0]};
  for (const auto& [quota, period] : {read_numbers(group / "cpu.max"), version_1}) {
    if (quota > 0 && period > 0) {
      const std::int64_t rounded_up = (quota + period - 1) / period;
      allowance.cores = static_cast<unsigned>(std::min<std::int64_t>(allowance.cores, rounded_up));
    }
  }
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const std::int64_t limit = read_numbers(group / file)[0]; limit > 0) {
      allowance.memory = std::min<std::uint64_t>(allowance.memory, limit);
    }
  }
}

}  // namespace

Allowance Allowance::of_this_process() {
  std::array<cpu_set_t, 8> affinity{};  // room for the 8,192 CPUs that Linux supports
  sched_getaffinity(0, sizeof affinity, affinity.data());
  Allowance allowance{
      .cores = static_cast<unsigned>(std::max(1, CPU_COUNT_S(sizeof affinity, affinity.data()))),
      .memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  allowance.descriptors = limit.rlim_max;
  allowance.apply_control_groups("/proc/self/cgroup", "/sys/fs/cgroup");
  return allowance;
}

// A line is "id:controllers:path". Version 1 mounts a tree under its controllers' names, and
// version 2 has none. A container often sees its own group at the top of the tree.
void Allowance::apply_control_groups(const fs::path& membership, const fs::path& mount) {
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    fs::path group = mount / controllers;
    apply_group(*this, group);
    for (const fs::path& name : fs::path(path).relative_path()) {
      group /= name;
      apply_group(*this, group);
    }
  }
}

}  // namespace gyre::node
