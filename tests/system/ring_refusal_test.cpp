#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

using RingRefusal = NodeTest;

// What Docker's default profile does.
std::function<void()> forbid_rings(unsigned error_number) {
  return [error_number] {
    std::array<sock_filter, 4> filter{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error_number),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{.len = filter.size(), .filter = filter.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
  };
}

void starve_worker_1() {
  setenv("LD_PRELOAD", built("tests/low_memory.so").c_str(), 1);
  setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
}

TEST_F(RingRefusal, AutoServesOnEpollAndLogsWhy) {
  for (const auto& [error_number, cause] : {std::pair{EPERM, "seccomp"}, {ENOSYS, "Linux 6.1"}}) {
    start({"io=auto"}, forbid_rings(error_number));
    EXPECT_EQ(status().workers[0].io, "epoll");
    EXPECT_EQ(get("/plaintext").status, 200);
    wait_for_log(cause);
    gyre("stop");
  }
}

TEST_F(RingRefusal, ForcedExitsWithAdvice) {
  const Finished run = gyre("run", {"io=io_uring"}, forbid_rings(EPERM));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.output, ::testing::MatchesRegex("gyre: cannot use io_uring.*io = \"auto\".*"));
}

TEST_F(RingRefusal, ForOneWorkerMixesTheBackEndsOrExitsWithoutARespawnLoop) {
  if (io() == Io::epoll) {
    GTEST_SKIP() << "needs io_uring for the other worker";
  }
  const Finished forced = gyre("run", {"io=io_uring"}, starve_worker_1);
  EXPECT_EQ(forced.status, 1);
  EXPECT_THAT(forced.output, ::testing::MatchesRegex("gyre: [^\n]*ulimit -l[^\n]*\n"));

  start({"io=auto"}, starve_worker_1);
  EXPECT_EQ(status().workers[0].io, "io_uring");
  EXPECT_EQ(status().workers[1].io, "epoll");
  EXPECT_EQ(connect_to_worker(worker_pid(0)).ask("POST", "/hits/a").body, R"({"hits":1})");
  EXPECT_EQ(connect_to_worker(worker_pid(1)).ask("POST", "/hits/a").body, R"({"hits":2})");
  wait_for_log("ulimit -l");
}

}  // namespace
}  // namespace gyre::testing
