#include "node/release.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include <gyre/core/offload.hpp>

#include "app/module.hpp"
#include "app/snapshot_format.hpp"
#include "app/snapshots.hpp"
#include "node/memory_file.hpp"

namespace gyre::node {
namespace {

namespace fs = std::filesystem;

// The linker writes the table of sections last. Null if all is well.
const char* find_fault(const std::string& path) {
  // It would bring a second Gyre with it.
  if (linked_module()) {
    return "cannot be loaded, as this program has its own linked in; leave out `modules`";
  }
  std::error_code problem;
  const std::uintmax_t size = fs::file_size(path, problem);
  if (problem == std::errc::no_such_file_or_directory) {
    return "does not exist; build it, or correct the path";
  }
  std::ifstream file(path, std::ios::binary);
  if (problem || !file) {
    return "is not a file that this user can read";
  }
  Elf64_Ehdr header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return "is not a shared library; name the .so that gyre_add_module builds";
  }
  if (!file || header.e_shoff + (std::uint64_t{header.e_shnum} * header.e_shentsize) > size) {
    return "is cut short; build or copy it again";
  }
  return nullptr;
}

void check_file(const reflect::Document& document, const std::string& file,
                const std::string& name) {
  if (const char* fault = find_fault(file)) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: the module {} {}", document.where("modules"), name, fault));
  }
}

// A copy, since writing over a file that is mapped would change it under its readers.
void copy_snapshot(const std::string& original, const std::string& copy,
                   const std::optional<std::string>& running) {
  const snapshot::Header header = snapshot::read_header(original);
  if (running && snapshot::read_header(*running) == header) {
    fs::create_hard_link(*running, copy);
  } else {
    fs::copy_file(original, copy);
  }
}

}  // namespace

void check_module_files(const reflect::Document& document, const NodeSettings& settings) {
  for (const Path& path : settings.modules) {
    check_file(document, path.text, path.text);
  }
}

Release::Release(unsigned its_number, Source its_source, reflect::Document its_own)
    : number(its_number),
      source(std::move(its_source)),
      own_document(std::move(its_own)),
      document(own_document.overlaid(source.live)),
      settings(NodeSettings::read(document)),
      saved(write_memory_file(document.save())) {}

Release Release::with_live(unsigned its_number, std::vector<reflect::Override> live) const {
  return {its_number, {source.file, source.overrides, std::move(live)}, own_document.overlaid({})};
}

std::string Release::module_copy(const RunFolder& folder, std::size_t index) const {
  return folder.module_copy(number, index, settings.modules[index].text);
}

// The copy is checked too, since the file may be in the middle of being written.
void Release::copy_modules(const RunFolder& folder, const Release* from) const {
  for (std::size_t index = 0; index < settings.modules.size(); ++index) {
    const std::string& name = settings.modules[index].text;
    const std::string original = from != nullptr ? from->module_copy(folder, index) : name;
    check_file(document, original, name);
    std::error_code problem;
    fs::copy_file(original, module_copy(folder, index), problem);
    if (problem) {
      throw system_failure(fmt::format("cannot copy {} into {}", name, folder.path()),
                           problem.value());
    }
    check_file(document, module_copy(folder, index), name);
  }
}

Step<> Release::copy_snapshots(const RunFolder& folder, const Release* running) const {
  for (const auto& [name, snapshot] : settings.snapshot) {
    std::optional<std::string> in_use;
    if (running != nullptr && running->settings.snapshot.contains(name)) {
      in_use = folder.snapshot_copy(running->number, name);
    }
    try {
      co_await offload_blocking(copy_snapshot, snapshot.file.text,
                                folder.snapshot_copy(number, name), in_use);
    } catch (...) {
      if (Context::current().is_cancelled()) {
        throw;
      }
      blaming_snapshot(document, name, [] { throw; });
    }
  }
}

void Release::share_snapshots(const RunFolder& folder, const Release& from) const {
  for (const auto& [name, snapshot] : settings.snapshot) {
    blaming_snapshot(document, name, [&] {
      fs::create_hard_link(folder.snapshot_copy(from.number, name),
                           folder.snapshot_copy(number, name));
    });
  }
}

void Release::remove_copies(const RunFolder& folder) const {
  std::error_code ignored;
  for (std::size_t index = 0; index < settings.modules.size(); ++index) {
    fs::remove(module_copy(folder, index), ignored);
  }
  for (const auto& [name, snapshot] : settings.snapshot) {
    // Freeing a large file takes long, and is done by whoever closes it last.
    const std::string copy = folder.snapshot_copy(number, name);
    Descriptor file(open(copy.c_str(), O_RDONLY | O_CLOEXEC));
    fs::remove(copy, ignored);
    try {
      std::thread([last = std::move(file)] {}).detach();
    } catch (const std::system_error&) {
      continue;  // With no thread to spare, it has been closed here.
    }
  }
}

}  // namespace gyre::node
