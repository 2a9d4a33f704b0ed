#include "support/log_capture.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>

namespace gyre::testing {
namespace {

constexpr Duration time_to_flush = std::chrono::seconds(10);

}  // namespace

LogCapture::LogCapture() : file_(::memfd_create("log", MFD_CLOEXEC)) {
  // Without O_APPEND, child processes that share a memfd can write over each other.
  ::fcntl(file_, F_SETFL, O_APPEND);
  redirect_to(file_);
}

LogCapture::LogCapture(int descriptor) {
  redirect_to(descriptor);
}

LogCapture::~LogCapture() {
  log::flush(time_to_flush);
  ::dup2(original_, STDERR_FILENO);
  ::close(original_);
  if (file_ >= 0) {
    ::close(file_);
  }
}

void LogCapture::redirect_to(int descriptor) {
  log::flush(time_to_flush);
  original_ = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  if (original_ < 0 || ::dup2(descriptor, STDERR_FILENO) < 0) {
    throw system_failure("cannot redirect standard error", errno);
  }
}

std::string LogCapture::text() const {
  log::flush(time_to_flush);
  std::string text;
  char block[4096];
  ssize_t count = 0;
  while ((count = ::pread(file_, block, sizeof(block), static_cast<off_t>(text.size()))) > 0) {
    text.append(block, count);
  }
  return text;
}

}  // namespace gyre::testing
