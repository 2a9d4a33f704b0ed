#include <fmt/core.h>

#include <cerrno>

#include <gyre/core/file.hpp>
#include <gyre/core/offload.hpp>
#include <gyre/core/semaphore.hpp>

#include "core/blocking_file.hpp"

namespace gyre {

FileError::FileError(std::string_view action, std::string_view path, int error_number)
    : Error(system_failure(fmt::format("cannot {} \"{}\"", action, path), error_number)),
      error_number_(error_number) {}

bool FileError::is_absent() const {
  return error_number_ == ENOENT || error_number_ == ENOTDIR;
}

struct File::State final : detail::Counted {
  explicit State(BlockingFile opened) : file(std::move(opened)) {}

  // The job holds the lock, not its caller, so an operation that outlives a cancelled caller still
  // keeps the next one waiting. The operation is destroyed on the pool, since freeing a large
  // string takes milliseconds.
  template <class Operation>
  static Step<std::invoke_result_t<Operation, BlockingFile&>> run(detail::Shared<State> state,
                                                                  Operation operation) {
    if (!state) {
      throw Error(Code::internal, "this File is empty; get one from File::open");
    }
    Mutex::Guard guard = co_await state->mutex.lock();
    co_return co_await offload_blocking(
        [state, guard = std::move(guard)](Operation&& passed) {
          const Operation owned = std::move(passed);
          return owned(state->file);
        },
        std::move(operation));
  }

  BlockingFile file;
  Mutex mutex;
};

Step<File> File::open(std::string path, FileMode mode, unsigned permissions) {
  return offload_blocking([path = std::move(path), mode, permissions] {
    File file;
    file.state_ = detail::Shared(new State(BlockingFile(path, mode, permissions)));
    return file;
  });
}

Step<std::string> File::read(std::size_t count) {
  return State::run(state_, [count](BlockingFile& file) { return file.read(count); });
}

Step<> File::write(std::string bytes) {
  return State::run(state_, [bytes = std::move(bytes)](BlockingFile& file) { file.write(bytes); });
}

Step<std::string> File::read_at(std::uint64_t offset, std::size_t count) {
  return State::run(state_, [=](BlockingFile& file) { return file.read(count, offset); });
}

Step<> File::write_at(std::uint64_t offset, std::string bytes) {
  return State::run(state_, [offset, bytes = std::move(bytes)](BlockingFile& file) {
    file.write(bytes, offset);
  });
}

Step<std::uint64_t> File::size() {
  return State::run(state_, [](BlockingFile& file) { return file.size(); });
}

Step<> File::truncate(std::uint64_t size) {
  return State::run(state_, [size](BlockingFile& file) { file.truncate(size); });
}

Step<> File::sync() {
  return State::run(state_, [](BlockingFile& file) { file.sync(); });
}

Step<> File::close() {
  return State::run(state_, [](BlockingFile& file) { file.close(); });
}

}  // namespace gyre
