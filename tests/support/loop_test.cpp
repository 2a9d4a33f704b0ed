#include "support/loop_test.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <thread>

namespace gyre::testing {

void wait_until(const std::function<bool()>& condition, const std::function<void()>& pause) {
  const TimePoint end = Clock::now() + patience;
  while (!condition()) {
    if (Clock::now() > end) {
      throw std::runtime_error("the awaited condition never held");
    }
    if (pause) {
      pause();
    } else {
      std::this_thread::sleep_for(1ms);
    }
  }
}

std::size_t count_descriptors(pid_t process) {
  const std::filesystem::directory_iterator entries(fmt::format("/proc/{}/fd", process));
  return std::distance(begin(entries), end(entries));
}

Error error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {Code::unimplemented, "nothing was thrown"};
}

DescriptorCheck::DescriptorCheck() : count_(count_descriptors(getpid())) {}

DescriptorCheck::~DescriptorCheck() {
  EXPECT_EQ(count_descriptors(getpid()), count_) << "descriptors were left open";
}

}  // namespace gyre::testing
