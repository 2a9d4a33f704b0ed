#include <gtest/gtest.h>

#include <csignal>
#include <string_view>

#include <gyre/core/error.hpp>

#include "support/loop_test.hpp"

namespace {

std::string_view chosen = "auto";

// Where the kernel forbids io_uring, as in a default Docker container, its half is skipped.
class SkipWithoutBackend : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    try {
      const gyre::Loop loop({.io = gyre::testing::io(), .receive_buffers = 1});
    } catch (const gyre::Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace

std::string gyre::testing::io_name() {
  return std::string(chosen);
}

gyre::Io gyre::testing::io() {
  if (chosen == "auto") {
    return Io::auto_;
  }
  return chosen == "epoll" ? Io::epoll : Io::io_uring;
}

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  testing::InitGoogleTest(&argc, argv);
  constexpr std::string_view flag = "--io=";
  if (argc > 1 && std::string_view(argv[1]).starts_with(flag)) {
    chosen = argv[1] + flag.size();
    testing::UnitTest::GetInstance()->listeners().Append(new SkipWithoutBackend);
  }
  return RUN_ALL_TESTS();
}
