// A stack for the calling thread's signal handlers, so that they run when its own has overflowed.
#pragma once

#include <csignal>
#include <optional>

#include "core/mapping.hpp"

namespace gyre {

class SignalStack {
 public:
  // A sanitizer has given the thread one already.
  SignalStack() {
    constexpr std::size_t size = std::size_t{128} << 10;
    if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
      stack = {.ss_sp = memory_.emplace(size).data(), .ss_size = size};
      sigaltstack(&stack, nullptr);
    }
  }

  ~SignalStack() {
    if (memory_) {
      const stack_t none{.ss_flags = SS_DISABLE};
      sigaltstack(&none, nullptr);
    }
  }

 private:
  std::optional<Mapping> memory_;
};

}  // namespace gyre
