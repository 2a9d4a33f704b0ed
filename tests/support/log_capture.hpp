// Collects what the process writes to standard error, for as long as it lives.
#pragma once

#include <string>

namespace gyre::testing {

class LogCapture {
 public:
  LogCapture();

  /// Sends standard error to a descriptor of the test's own, such as a pipe. `text` is then empty.
  explicit LogCapture(int descriptor);

  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  /// Everything so far, including lines that were still queued.
  std::string text() const;

 private:
  void redirect_to(int descriptor);

  int original_ = -1;
  int file_ = -1;
};

}  // namespace gyre::testing
