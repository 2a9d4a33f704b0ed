// What examples/collect reads: batches, the lines of an access log, and its own packs.

#include "parsing.hpp"
#include "trial.hpp"

namespace {

void check_packing(collect::Parsed parsed) {
  if (!parsed) {
    return;
  }
  collect::Pack pack;
  pack.add(*parsed);
  collect::Event read;
  gyre::fuzz::require(collect::Pack::Reader(pack).read(read) && read.id == parsed->id &&
                          read.time == parsed->time && read.referrer == parsed->referrer,
                      "a packed event is read back");
}

}  // namespace

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const std::vector<char> bytes = input.ConsumeRemainingBytes<char>();
  const std::string_view text(bytes.data(), bytes.size());
  refusal_of([&] { collect::parse_batch(text, check_packing); });
  collect::parse_log_line(text, check_packing);
  refusal_of([&] {
    const collect::Pack pack{std::string(text)};
    collect::Event event;
    for (collect::Pack::Reader reader(pack); reader.read(event);) {
    }
  });
}
