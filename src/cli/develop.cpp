// `gyre dev`: a master that also watches a CMake project, builds it, and reloads.

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include <gyre/core/offload.hpp>
#include <gyre/core/process.hpp>

#include "cli/commands.hpp"
#include "cluster/etcd_membership.hpp"
#include "node/master.hpp"

namespace gyre::cli {
namespace {

namespace fs = std::filesystem;

// Looking, unlike inotify, also works on a folder that is shared with a container or a VM.
constexpr Duration time_between_looks{50};

using Snapshot = std::map<fs::path, fs::file_time_type>;

bool is_source(const fs::path& file) {
  constexpr std::array endings{".cpp", ".cc", ".cxx",   ".c",    ".hpp",
                               ".hh",  ".h",  ".cmake", ".toml", ".proto"};
  return std::ranges::find(endings, file.extension()) != endings.end() ||
         file.filename() == "CMakeLists.txt";
}

// Files come and go as an editor saves, so errors are passed over.
Snapshot look(const Options& options) {
  std::error_code ignored;
  Snapshot snapshot{{options.file, fs::last_write_time(options.file, ignored)}};
  for (fs::recursive_directory_iterator entry(
           options.sources, fs::directory_options::skip_permission_denied, ignored);
       entry != fs::recursive_directory_iterator(); entry.increment(ignored)) {
    if (entry->path().filename().native().starts_with('.') ||
        (entry->is_directory(ignored) && fs::exists(entry->path() / "CMakeCache.txt", ignored))) {
      entry.disable_recursion_pending();
    } else if (is_source(entry->path())) {
      snapshot[entry->path()] = entry->last_write_time(ignored);
    }
  }
  return snapshot;
}

Step<> until_edited(const Options& options, Snapshot& seen) {
  while (true) {
    co_await sleep(time_between_looks);
    Snapshot now = co_await offload_blocking(look, options);
    if (now != seen) {
      seen = std::move(now);
      co_return;
    }
  }
}

Step<bool> run_cmake(std::vector<std::string> arguments) {
  const ProcessResult result =
      co_await run_process({.program = "cmake", .arguments = std::move(arguments)});
  if (!result.status.succeeded()) {
    fmt::print(stderr, "{}{}", result.output, result.errors);
  }
  co_return result.status.succeeded();
}

Step<bool> build(const Options& options) {
  const fs::path folder = options.build;
  if (!fs::exists(folder / "build.ninja") && !fs::exists(folder / "Makefile")) {
    const std::string prefix = fs::path(own_path()).parent_path().parent_path();
    if (!co_await run_cmake({"-G", "Ninja", "-S", options.sources, "-B", options.build,
                             "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_PREFIX_PATH=" + prefix})) {
      co_return false;
    }
  }
  co_return co_await run_cmake({"--build", options.build, "--target", options.target});
}

// The first version has no old one to fall back on, so this waits for a build that works.
Step<> build_first(const Options& options, Snapshot& seen) {
  fmt::print(stderr, "gyre dev: building\n");
  while (!co_await build(options)) {
    fmt::print(stderr, "gyre dev: the build failed; waiting for an edit\n");
    co_await until_edited(options, seen);
  }
}

Step<> follow_edits(node::Master& master, const Options& options, Snapshot seen) {
  while (true) {
    co_await until_edited(options, seen);
    const TimePoint start = Clock::now();
    if (!co_await build(options)) {
      fmt::print(stderr, "gyre dev: the build failed; the old code is still serving\n");
    } else if ((co_await master.change({node::Request::Verb::reload})).failure) {
      fmt::print(stderr, "gyre dev: the swap was refused; the old code is still serving\n");
    } else {
      fmt::print(stderr, "gyre dev: swapped in {:.1f} s\n",
                 std::chrono::duration<double>(Clock::now() - start).count());
    }
  }
}

}  // namespace

int develop(const Options& options) {
  if (!fs::exists(fs::path(options.sources) / "CMakeLists.txt") && !fs::exists(options.build)) {
    throw Error(Code::invalid_argument,
                "there is no CMakeLists.txt here; make a project with `gyre new NAME`");
  }
  Snapshot seen = look(options);
  {
    Loop loop({.io = Io::epoll});
    gyre::run(loop, build_first(options, seen));
  }
  node::Master master(options.source(), cluster::make_membership);
  master.run([&] { return follow_edits(master, options, seen); });
  return EXIT_SUCCESS;
}

}  // namespace gyre::cli
