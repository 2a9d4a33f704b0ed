#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <map>
#include <memory>

#include <gyre/app/snapshot.hpp>
#include <gyre/core/descriptor.hpp>

#include "app/snapshot_format.hpp"
#include "core/blocking_file.hpp"

namespace gyre::snapshot {
namespace {

[[noreturn]] void refuse(std::string problem) {
  throw Error(Code::internal, std::move(problem));
}

// A FIFO would block in `open`.
Descriptor open_file(const std::string& path) {
  const int file = open(checked_path(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  check_file_call(file, "open", path);
  return Descriptor(file);
}

Header read_header(const Descriptor& file) {
  Header header;
  if (pread(file.number(), &header, sizeof header, 0) != sizeof header ||
      header.magic != Header().magic) {
    refuse("the file is not a Snapshot; write one with gyre::snapshot::Writer");
  }
  if (header.format != Header().format) {
    refuse(fmt::format("the file has the format {}, which needs a newer Gyre", header.format));
  }
  const off_t size = lseek(file.number(), 0, SEEK_END);
  if (std::cmp_not_equal(header.size, size) || header.directory > header.size) {
    refuse(
        fmt::format("the file has {} of its {} bytes; write or copy it again", size, header.size));
  }
  return header;
}

bool fits(const Part& part, std::uint64_t end) {
  std::uint64_t size = 0;
  return part.offset % alignment == 0 && part.offset <= end && part.columns > 0 &&
         !__builtin_mul_overflow(part.rows, part.columns, &size) &&
         !__builtin_mul_overflow(size, part.value_size, &size) && size <= end - part.offset;
}

}  // namespace

Header read_header(const std::string& path) {
  return read_header(open_file(path));
}

std::string id_of(const Header& header) {
  return fmt::format("{:016x}", header.checksum);
}

std::size_t first_slot(std::string_view id, std::size_t count) {
  return XXH3_64bits(id.data(), id.size()) & (count - 1);
}

void detail::fail_row(std::size_t row, std::size_t count) {
  refuse(fmt::format("a part of a Snapshot has {} rows, so none is number {}", count, row));
}

std::optional<Row> Ids::find(std::string_view id) const {
  const std::size_t count = slots_.size();
  const std::size_t first = first_slot(id, count);
  for (std::size_t step = 0; step < count; ++step) {
    const Row row = slots_[(first + step) & (count - 1)];
    if (row == empty_slot) {
      break;
    }
    if ((*this)[row] == id) {
      return row;
    }
  }
  return std::nullopt;
}

struct File::State {
  State() = default;
  State(const State&) = delete;
  ~State() { munmap(const_cast<char*>(bytes.data()), bytes.size()); }

  static const State& of(const Erased& erased) { return *static_cast<const State*>(erased.get()); }

  Header header;
  std::string id;
  std::string_view bytes;
  std::map<std::string, Part> parts;
};

File::File(const std::string& path) : state_(new State) {
  State& state = *static_cast<State*>(state_.get());
  const Descriptor file = open_file(path);
  const Header& header = state.header = read_header(file);
  const void* start =
      mmap(nullptr, header.size, PROT_READ, MAP_SHARED | MAP_POPULATE, file.number(), 0);
  check_file_call(start == MAP_FAILED ? -1 : 0, "map", path);
  state.bytes = {static_cast<const char*>(start), header.size};
  state.id = id_of(header);
  bool is_sound = true;
  try {
    state.parts = from_json<std::map<std::string, Part>>(state.bytes.substr(header.directory));
  } catch (const Error&) {
    is_sound = false;
  }
  for (const auto& [name, part] : state.parts) {
    is_sound = is_sound && fits(part, header.directory);
  }
  if (!is_sound) {
    refuse("the file's directory is damaged; write or copy it again");
  }
}

File::~File() = default;

void File::verify() const {
  const State& state = State::of(state_);
  const std::string_view body = state.bytes.substr(sizeof(Header));
  if (XXH3_64bits(body.data(), body.size()) != state.header.checksum) {
    refuse("the file does not match its checksum; write or copy it again");
  }
}

const std::string& File::id() const {
  return State::of(state_).id;
}

bool File::has(std::string_view name) const {
  return State::of(state_).parts.contains(std::string(name));
}

File::Found File::find(std::string_view name, const std::string& layout, std::size_t size) const {
  const State& state = State::of(state_);
  const auto found = state.parts.find(std::string(name));
  if (found == state.parts.end()) {
    refuse(fmt::format(R"(the file has no part called "{}")", name));
  }
  const Part& part = found->second;
  if (part.layout != layout || part.value_size != size) {
    refuse(fmt::format(R"(the part "{}" holds {}, but is read as {})", name, part.layout, layout));
  }
  return {&state.bytes[part.offset], part.rows, part.columns};
}

void File::check_one_column(std::string_view name, std::size_t columns) {
  if (columns != 1) {
    refuse(fmt::format(R"(the part "{}" has {} columns; read it as a matrix)", name, columns));
  }
}

}  // namespace gyre::snapshot
