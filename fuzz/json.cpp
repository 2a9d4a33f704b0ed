#include <chrono>
#include <map>
#include <optional>

#include <gyre/core/time.hpp>
#include <gyre/reflect/json.hpp>
#include <gyre/reflect/units.hpp>

#include "trial.hpp"

namespace gyre::fuzz {

enum class Colour { red, green };

// No field is required, so that short inputs get past the reader.
struct Record {
  std::string text = "none";
  std::int64_t whole = 0;
  std::uint8_t small = 0;
  double real = 0;
  bool flag = false;
  std::optional<Colour> colour;
  Duration span{0};
  ByteSize size{0};
  std::optional<std::chrono::system_clock::time_point> time;
  std::map<std::string, int> table = {};
  std::vector<Record> list = {};
};

template <class Value>
void check_reading(std::string_view json) {
  Value value{};
  if (refusal_of([&] { value = from_json<Value>(json); }) == Code::ok) {
    const std::string written = to_json(value);
    require(to_json(from_json<Value>(written)) == written, "what is written is read back");
  }
}

void run_trial(FuzzedDataProvider& input) {
  const std::vector<char> bytes = input.ConsumeRemainingBytes<char>();
  const std::string_view json(bytes.data(), bytes.size());
  check_reading<Record>(json);
  check_reading<std::string>(json);
  check_reading<std::vector<double>>(json);
}

}  // namespace gyre::fuzz
