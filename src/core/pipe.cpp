#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <gyre/core/permits.hpp>
#include <gyre/core/pipe.hpp>
#include <gyre/core/semaphore.hpp>

#include "core/awaited_descriptor.hpp"
#include "core/signal_block.hpp"

namespace gyre {

struct detail::PipeState final : Counted {
  PipeState(Loop& loop, Descriptor descriptor) : end(loop, std::move(descriptor)) {}

  AwaitedDescriptor end;
  Mutex mutex;
};

namespace {

using Pipe = detail::Shared<detail::PipeState>;

Step<Mutex::Guard> take_turn(const Pipe& pipe) {
  if (!pipe) {
    throw Error(Code::internal, "this stream is not a pipe; set it to Stdio::pipe in the Command");
  }
  return pipe->mutex.lock();
}

ssize_t write_now(int descriptor, std::string_view bytes) {
  return write_without_signal(bytes.size(),
                              [&] { return ::write(descriptor, bytes.data(), bytes.size()); });
}

// Nothing if the pipe is empty for now. Apart from its Step, so that no frame holds the buffer.
std::optional<std::string> read_now(int descriptor) {
  std::array<char, std::size_t{64} * 1024> buffer;
  const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
  if (count >= 0) {
    return std::string(buffer.data(), count);
  }
  if (errno != EAGAIN) {
    throw system_failure("cannot read from a child process", errno);
  }
  return std::nullopt;
}

Step<std::string> read_some(Pipe pipe) {
  const Mutex::Guard turn = co_await take_turn(pipe);
  while (pipe->end.is_open()) {
    if (std::optional<std::string> bytes = read_now(pipe->end.number())) {
      co_return std::move(*bytes);
    }
    co_await pipe->end.until(Readiness::readable);
    detail::throw_if_cancelled();
  }
  co_return "";
}

Step<std::string> read_all(Pipe pipe, std::size_t limit) {
  std::string bytes;
  while (true) {
    const std::string piece = co_await read_some(pipe);
    if (piece.empty()) {
      co_return bytes;
    }
    if (piece.size() > limit - bytes.size()) {
      throw Error(Code::internal, fmt::format("the output is over the limit of {} bytes", limit));
    }
    bytes += piece;
  }
}

// A Step for each piece, so that the loop's budget applies when the reader keeps up.
Step<ssize_t> write_some(AwaitedDescriptor& end, std::string_view bytes) {
  while (end.is_open()) {
    if (const ssize_t result = write_now(end.number(), bytes); result != -EAGAIN) {
      co_return result;
    }
    co_await end.until(Readiness::writable);
  }
  co_return -EPIPE;
}

Step<bool> write_all(Pipe pipe, std::string bytes) {
  const Mutex::Guard turn = co_await take_turn(pipe);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t result = co_await write_some(pipe->end, rest);
    if (result == -EPIPE) {
      co_return false;
    }
    if (result < 0) {
      throw system_failure("cannot write to a child process", static_cast<int>(-result));
    }
    rest.remove_prefix(result);
  }
  co_return true;
}

}  // namespace

detail::PipeEnd::PipeEnd(Loop& loop, Descriptor descriptor)
    : state_(descriptor ? new PipeState(loop, std::move(descriptor)) : nullptr) {}

void detail::PipeEnd::close() noexcept {
  if (state_) {
    state_->end.close();
  }
}

Step<std::string> PipeReader::read() {
  return read_some(state());
}

Step<std::string> PipeReader::read_to_end(std::size_t limit) {
  return read_all(state(), limit);
}

Step<bool> PipeWriter::write(std::string bytes) {
  return write_all(state(), std::move(bytes));
}

}  // namespace gyre
