// Gyre's gRPC client, as a program that checks every reply.
//
//   caller ADDRESS call CONNECTIONS STREAMS BYTES SECONDS
//   caller ADDRESS,... pace CALLS_EACH_MS HEDGE_AFTER_MS SECONDS
//
// `pace` spreads calls over the servers at a fixed rate, and reports their latency. It has a phase
// for each line of its input.

#include <algorithm>
#include <iostream>
#include <ranges>

#include <gyre/core/loop.hpp>
#include <gyre/grpc/client_options.hpp>

#include "echo.gyre.hpp"
#include "wire/socket.hpp"
#include "wire/supervised.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

gyre::Step<> say(const Echo::Client& client, const Text& request) {
  if ((co_await client.Say(request)).text() != request.text()) {
    throw std::runtime_error("a reply has the wrong text");
  }
}

void call(const Words& words, gyre::Loop& loop) {
  const LoopbackAddress checked(words[1]);
  std::vector<Echo::Client> clients(std::stoul(words.at(3)));
  for (Echo::Client& client : clients) {
    client = Echo::Client({.url = "http://" + words[1]});
  }
  Text request;
  request.set_text(std::string(std::stoul(words.at(5)), 'x'));
  run_supervised(std::stod(words.at(6)), [&](Clock::time_point end) {
    std::uint64_t answered = 0;
    const auto lane = [&](std::size_t index) -> gyre::Step<> {
      for (; Clock::now() < end; ++answered) {
        co_await say(clients[index % clients.size()], request);
      }
    };
    std::vector<gyre::Step<>> lanes;
    while (lanes.size() < clients.size() * std::stoul(words.at(4))) {
      lanes.push_back(lane(lanes.size()));
    }
    gyre::run(loop, gyre::all(std::move(lanes)));
    return answered;
  });
}

// Gives the microseconds that each call took, in order. One that fails ends the run.
gyre::Step<std::vector<double>> keep_pace(const Echo::Client& client, int calls_each_ms,
                                          int milliseconds) {
  Text request;
  request.set_text("Hello, World!");
  std::vector<double> times;
  const auto time_one = [&]() -> gyre::Step<> {
    const Clock::time_point start = Clock::now();
    co_await say(client, request);
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  };
  gyre::Scope calls;
  const Clock::time_point start = Clock::now();
  for (int started = 0; started < calls_each_ms * milliseconds; co_await gyre::sleep(1ms)) {
    for (; started < calls_each_ms * ((Clock::now() - start) / 1ms); ++started) {
      calls.spawn(time_one);
    }
  }
  co_await calls.join();
  std::ranges::sort(times);
  co_return times;
}

void pace(const Words& words, gyre::Loop& loop) {
  gyre::grpc::ClientOptions options{.url = "http://localhost"};
  for (const auto part : std::views::split(words[1], ',')) {
    const LoopbackAddress checked(options.policy.endpoints.emplace_back(part.begin(), part.end()));
  }
  if (const int hedge_after = std::stoi(words.at(4)); hedge_after > 0) {
    options.policy.hedge_after = gyre::Duration(hedge_after);
  }
  const Echo::Client client(options);
  const auto milliseconds = static_cast<int>(1000 * std::stod(words.at(5)));
  std::string line;
  do {
    const auto times = gyre::run(loop, keep_pace(client, std::stoi(words.at(3)), milliseconds));
    std::cout << R"({"requests": )" << times.size() << R"(, "p50_us": )" << times[times.size() / 2]
              << R"(, "p99_us": )" << times[times.size() * 99 / 100] << "}\n"
              << std::flush;
  } while (std::getline(std::cin, line));
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    const bench::Words words(arguments, arguments + count);
    gyre::Loop loop;
    (words.at(2) == "pace" ? bench::pace : bench::call)(words, loop);
  } catch (const std::exception& error) {
    std::cerr << "caller: " << error.what() << '\n';
    return 1;
  }
}
