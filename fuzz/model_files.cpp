// The files that examples/recommend reads: tables, NumPy's arrays, and a Snapshot.

#include <gyre/app/snapshot.hpp>

#include "app/snapshot_format.hpp"
#include "node/memory_file.hpp"
#include "tool/npy.hpp"
#include "tool/records.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

// With a header that is right, and the input's last line as its directory.
std::string as_snapshot(const std::string& text) {
  const snapshot::Header header{.size = sizeof header + text.size(),
                                .directory = sizeof header + text.rfind('\n') + 1};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + text;
}

void read_snapshot(const std::string& path) {
  const snapshot::File file(path);
  const snapshot::Ids ids = file.ids("a");
  for (snapshot::Row row = 0; row < ids.size(); ++row) {
    ids.find(std::string(ids[row]));
  }
}

void read_table(const std::string& path) {
  const recommend::Layout layout{{{{"user"}, true}, {{"rating"}}},
                                 [](const auto& fields) { return fields.size() == 2; }};
  recommend::read_records(path, layout, [](const recommend::Record& record) {
    record.id(0);
    record.number(record[1]);
  });
}

void read_array(const std::string& path) {
  std::size_t columns = 0;
  const std::size_t size = recommend::read_npy_floats(path, columns).size();
  require(columns == 0 ? size == 0 : size % columns == 0, "an array has whole rows");
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  const auto read = input.PickValueInArray<void (*)(const std::string&)>(
      {read_snapshot, read_table, read_array,
       [](const std::string& path) { recommend::read_npy_ids(path); }});
  const std::string text = input.ConsumeRemainingBytesAsString();
  const Descriptor file = node::write_memory_file(read == read_snapshot ? as_snapshot(text) : text);
  try {
    read("/proc/self/fd/" + std::to_string(file.number()));
  } catch (const Error& error) {
    require(!error.message().empty(), "a refusal names its cause");
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0', "a refusal names its cause");
  }
}

}  // namespace gyre::fuzz
