#include <map>

#include <gyre/net/stage_tester.hpp>
#include <gyre/redis/stages.hpp>

#include "redis/reply.hpp"
#include "trial.hpp"

namespace {

using Values = std::vector<gyre::redis::Value>;

struct Record {
  std::optional<int> a;
  std::map<std::string, double> b;
};

std::optional<Values> values_of(const gyre::fuzz::Pieces& pieces) {
  gyre::net::StageTester receiver(gyre::redis::Resp{});
  Values values;
  const gyre::Code refusal = gyre::fuzz::refusal_of([&] {
    for (const std::string_view piece : pieces) {
      std::ranges::move(receiver.receive(piece), std::back_inserter(values));
    }
  });
  return refusal == gyre::Code::ok ? std::optional(values) : std::nullopt;
}

template <class T>
void read_as(std::string_view message) {
  gyre::redis::Reader reader(message);
  T value{};
  try {
    gyre::redis::read_reply(reader, gyre::reflect::type_of<T>(), &value);
  } catch (const gyre::Error&) {
    // Ignored: most replies do not fit.
  }
}

}  // namespace

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  for (const redis::Value& value : require_any_split(input, values_of).value_or(Values())) {
    Buffer wire;
    redis::Resp{}.encode(value, wire);
    require(redis::Scanner().scan(wire.view()) == wire.size(), "what is written is one message");
    read_as<std::vector<std::pair<std::string, Record>>>(wire.view());
    read_as<std::optional<std::tuple<bool, std::vector<int>>>>(wire.view());
  }
}
