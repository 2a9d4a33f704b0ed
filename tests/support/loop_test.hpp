// The fixture for tests that turn a loop, on the back end that the flag --io names.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <string>

#include <gyre/core/context.hpp>
#include <gyre/core/loop.hpp>

namespace gyre::testing {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Io io();
std::string io_name();

/// Long enough for a loaded machine under the sanitizers. Only a failing test waits this long.
inline constexpr bool is_sanitized = __has_feature(address_sanitizer);
inline constexpr Duration patience = is_sanitized ? 50s : 20s;

/// Calls `pause` until the condition holds. Throws when patience runs out.
void wait_until(const std::function<bool()>& condition, const std::function<void()>& pause = {});

std::size_t count_descriptors(pid_t process);

/// The Error that `action` throws. Fails the test if there is none.
Error error_from(const std::function<void()>& action);

/// Fails the test if it leaves a descriptor open.
class DescriptorCheck {
 public:
  DescriptorCheck();
  ~DescriptorCheck();

 private:
  std::size_t count_;
};

class LoopTest : public ::testing::Test {
 protected:
  explicit LoopTest(unsigned receive_buffers = 64)
      : loop({.io = io(), .receive_buffers = receive_buffers}) {}

  void turn() { loop.turn(Clock::now() + 1ms); }
  void turn_until(const std::function<bool()>& condition) {
    wait_until(condition, [this] { turn(); });
  }

  template <class T>
  T run(Step<T> step) {
    return gyre::run(loop, std::move(step));
  }

  template <class T>
  Error error_of(Step<T> step) {
    return error_from([&] { run(std::move(step)); });
  }

  DescriptorCheck descriptor_check;
  Loop loop;
};

}  // namespace gyre::testing
