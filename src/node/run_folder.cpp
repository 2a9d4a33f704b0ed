#include "node/run_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include <gyre/core/error.hpp>

namespace gyre::node {
namespace {

namespace fs = std::filesystem;

constexpr int open_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW;

[[noreturn]] void refuse(const std::string& state_dir, std::string_view problem) {
  throw Error(Code::unavailable,
              fmt::format("cannot use the state_dir {}: {}; set state_dir to a folder of your own",
                          state_dir, problem));
}

}  // namespace

std::string RunFolder::path_in(const std::string& state_dir) {
  return fs::path(state_dir) / "gyre.run";
}

RunFolder RunFolder::claim(const std::string& state_dir) {
  const std::string path = path_in(state_dir);
  std::error_code problem;
  fs::create_directories(state_dir, problem);
  if (problem) {
    refuse(state_dir, problem.message());
  }
  const bool exists = mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST;
  Descriptor folder(exists ? open(path.c_str(), open_flags) : -1);
  struct stat status{};
  if (!folder || fstat(folder.number(), &status) < 0) {
    refuse(state_dir, std::generic_category().message(errno));
  }
  if (status.st_uid != geteuid()) {
    refuse(state_dir, "its gyre.run belongs to another user");
  }
  check_system_call(fchmod(folder.number(), S_IRWXU), "cannot protect " + path);
  if (flock(folder.number(), LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK) {
      refuse(state_dir, std::generic_category().message(errno));
    }
    throw Error(Code::conflict,
                fmt::format("a service is already running with the state_dir {}; end it with "
                            "`gyre stop`, or give this one another state_dir",
                            state_dir));
  }
  RunFolder claimed(std::move(folder), path, getpid());
  claimed.clear();
  return claimed;
}

std::optional<RunFolder> RunFolder::find(const std::string& state_dir) {
  const std::string path = path_in(state_dir);
  Descriptor folder(open(path.c_str(), open_flags));
  if (folder) {
    return RunFolder(std::move(folder), path, 0);
  }
  if (errno == ENOENT) {
    return std::nullopt;
  }
  throw Error(Code::permission_denied, system_failure("cannot open " + path, errno).message() +
                                           "; run this as the user that runs the service");
}

Descriptor RunFolder::share() const {
  return Descriptor(check_system_call(openat(folder_.number(), ".", open_flags), path_));
}

std::string RunFolder::short_path(const std::string& name) const {
  return fmt::format("/proc/self/fd/{}/{}", folder_.number(), name);
}

// A killed worker's ring may hold its socket open for a moment yet.
net::Address RunFolder::fresh_peer_socket(std::uint64_t worker) const {
  unlink(peer_socket(worker).host().c_str());
  return peer_socket(worker);
}

net::Address RunFolder::peer_socket(std::uint64_t worker) const {
  return socket_named(fmt::format("{}-worker-{}.sock", master_, worker));
}

net::Address RunFolder::fresh_control_socket() const {
  unlink(control_socket().host().c_str());
  return control_socket();
}

std::string RunFolder::module_copy(unsigned version, std::size_t index,
                                   const std::string& original) const {
  return fmt::format("{}/{}-v{}-{}-{}", path_, master_, version, index,
                     fs::path(original).filename().native());
}

std::string RunFolder::snapshot_copy(unsigned version, const std::string& name) const {
  return fmt::format("{}/{}-v{}-{}.snapshot", path_, master_, version, name);
}

std::optional<std::string> RunFolder::module_name(std::string_view path) const {
  const std::string start = fmt::format("{}/{}-v", path_, master_);
  if (!path.starts_with(start) || path.ends_with(".snapshot")) {
    return std::nullopt;
  }
  const std::size_t after_version = path.find('-', start.size()) + 1;
  return std::string(path.substr(path.find('-', after_version) + 1));
}

void RunFolder::remove_copies_but(unsigned version) const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(short_path(""), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(fmt::format("{}-v", master_)) &&
        !name.starts_with(fmt::format("{}-v{}-", master_, version))) {
      fs::remove(entry, ignored);
    }
  }
}

void RunFolder::wait_until_unclaimed() const {
  check_system_call(flock(folder_.number(), LOCK_SH), "cannot lock " + path_);
  flock(folder_.number(), LOCK_UN);
}

void RunFolder::clear() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(short_path(""), ignored)) {
    fs::remove(entry, ignored);
  }
}

}  // namespace gyre::node
