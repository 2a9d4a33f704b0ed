#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <filesystem>
#include <map>
#include <memory>

#include <gyre/app/snapshot_writer.hpp>

#include "app/snapshot_format.hpp"
#include "core/blocking_file.hpp"
#include "reflect/wording.hpp"

namespace gyre::snapshot {

namespace {

// The draft has one name, so that a writer that is killed leaves only what the next writes over.
Descriptor claim(const std::string& draft) {
  Descriptor file(open(checked_path(draft), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  check_file_call(file.number(), "create", draft);
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(Code::conflict, fmt::format("another writer is busy with {}", draft));
  }
  return file;
}

}  // namespace

struct Writer::State {
  explicit State(std::string its_path)
      : path(std::move(its_path)),
        draft(path + ".draft"),
        lock(claim(draft)),
        file(draft, FileMode::write) {
    XXH3_64bits_reset(hash.get());
  }
  State(const State&) = delete;
  ~State() {
    if (!is_finished) {
      unlink(draft.c_str());
    }
  }

  static State& of(const Erased& erased) { return *static_cast<State*>(erased.get()); }

  void append(std::string_view bytes) {
    file.write(bytes, size);
    XXH3_64bits_update(hash.get(), bytes.data(), bytes.size());
    size += bytes.size();
  }

  std::string path;
  std::string draft;
  Descriptor lock;
  BlockingFile file;
  bool is_finished = false;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash{XXH3_createState(), XXH3_freeState};
  std::uint64_t size = sizeof(Header);
  std::map<std::string, Part> parts;
};

Writer::Writer(const std::string& path) : state_(new State(path)) {}

Writer::~Writer() = default;

void Writer::add(std::string_view name, const std::string& layout, std::size_t size,
                 const void* values, std::size_t count, std::size_t columns) {
  State& state = State::of(state_);
  if (columns == 0 || count % columns != 0) {
    throw Error(Code::internal, fmt::format(R"(the {} values of "{}" do not fill rows of {})",
                                            count, name, columns));
  }
  if (!state.parts.emplace(name, Part{layout, size, state.size, count / columns, columns}).second) {
    throw Error(Code::internal, fmt::format(R"(there is a part called "{}" already)", name));
  }
  state.append({static_cast<const char*>(values), count * size});
  state.append(std::string(-state.size % alignment, '\0'));
}

// Open addressing, at most half full.
void Writer::ids(std::string_view name, std::span<const std::string> ids) {
  if (ids.size() >= empty_slot) {
    throw Error(Code::too_large, "a Snapshot numbers its rows in 32 bits");
  }
  std::vector<Row> slots(std::bit_ceil((2 * ids.size()) + 1), empty_slot);
  for (Row row = 0; row < ids.size(); ++row) {
    std::size_t slot = first_slot(ids[row], slots.size());
    for (; slots[slot] != empty_slot; slot = (slot + 1) & (slots.size() - 1)) {
      if (ids[slots[slot]] == ids[row]) {
        throw Error(Code::invalid_argument,
                    fmt::format(R"("{}" has the id {} twice)", name, reflect::quote(ids[row])));
      }
    }
    slots[slot] = row;
  }
  texts(name, ids);
  table(std::string(name) + ".slots", slots);
}

std::string Writer::finish() {
  State& state = State::of(state_);
  Header header{.directory = state.size};
  state.append(to_json(state.parts));
  header.size = state.size;
  header.checksum = XXH3_64bits_digest(state.hash.get());
  state.file.write({reinterpret_cast<const char*>(&header), sizeof header}, 0);
  state.file.sync();
  state.file.close();
  check_file_call(rename(state.draft.c_str(), state.path.c_str()), "replace", state.path);
  state.is_finished = true;
  BlockingFile(std::filesystem::absolute(state.path).parent_path(), FileMode::read).sync();
  return id_of(header);
}

}  // namespace gyre::snapshot
