// The load generator. Its figures count only if it exits with 0: some checks follow the report.
#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <memory>
#include <stdexcept>

#include "load/driver.hpp"
#include "load/options.hpp"

namespace bench {
namespace {

// The limit on a phase that is meant to end by its count of requests.
constexpr Seconds errand_limit{30};

// Under supervision the server is left at rest, with its connections open, to be looked at.
void announce(const Options& options, std::string_view line) {
  constexpr int patience_in_milliseconds = 60'000;
  std::cout << line << '\n' << std::flush;
  if (options.supervised) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    char answer = 0;
    if (poll(&input, 1, patience_in_milliseconds) != 1 || read(STDIN_FILENO, &answer, 1) != 1) {
      throw std::runtime_error("the supervisor did not answer");
    }
  }
}

std::string to_json(Outcome outcome) {
  std::string json = fmt::format(
      R"({{"requests":{},"seconds":{:.6f},"requests_per_second":{:.0f})", outcome.requests,
      outcome.elapsed.count(),
      outcome.requests > 0 ? static_cast<double>(outcome.requests) / outcome.elapsed.count() : 0);
  if (!outcome.latencies.empty()) {
    std::ranges::sort(outcome.latencies);
    const auto microseconds_at = [&](double share) {
      const double rank = std::ceil(share * static_cast<double>(outcome.latencies.size()));
      return outcome.latencies[static_cast<std::size_t>(rank) - 1].count() * 1e6;
    };
    json += fmt::format(R"(,"p50_us":{:.1f},"p99_us":{:.1f},"p999_us":{:.1f})",
                        microseconds_at(0.5), microseconds_at(0.99), microseconds_at(0.999));
  }
  return json + '}';
}

// Only `width` at a time, so that connecting does not overflow the listener's queue.
void run_errand(Driver& driver, std::size_t requests, std::size_t width = 64) {
  const Outcome outcome =
      driver.run({.duration = errand_limit, .requests = requests, .busy_connections = width});
  if (outcome.requests != requests) {
    throw std::runtime_error(fmt::format("only {} of {} requests were answered in {} s",
                                         outcome.requests, requests, errand_limit.count()));
  }
}

void prepare(const Options& options, Driver& driver) {
  if (options.idle) {
    run_errand(driver, options.connections);
    return;
  }
  run_errand(driver, options.connections, 1000);
  driver.run({.duration = Seconds(options.warm_up),
              .depth = options.depth,
              .rate = options.rates.front()});
}

void measure(const Options& options, Driver& driver) {
  if (options.supervised) {
    announce(options, "{}");
  }
  for (const double rate : options.rates) {
    const Phase phase{.duration = Seconds(options.seconds), .depth = options.depth, .rate = rate};
    announce(options, to_json(driver.run(phase)));
  }
}

Route make_route(const Options& options) {
  Route route{.server = LoopbackAddress(options.server)};
  if (!options.source.empty()) {
    route.source.emplace(options.source + ":0");
  }
  if (options.tls) {
    route.tls = make_tls_context();
  }
  return route;
}

std::unique_ptr<Script> make_script(const Options& options) {
  std::string headers = options.reconnect ? "Connection: close\r\n" : "";
  for (const std::string& line : options.headers) {
    headers += line + "\r\n";
  }
  if (options.keys > 0) {
    return std::make_unique<CounterScript>(options.path, options.keys, headers);
  }
  FixedScript usual(options.path, options.body, headers);
  if (!options.post.empty()) {
    std::ifstream file(options.post);
    usual.post(options.path, std::string(std::istreambuf_iterator<char>(file), {}));
  }
  if (!options.heavy_path.empty()) {
    return std::make_unique<MixedScript>(usual, FixedScript(options.heavy_path, "ok", headers));
  }
  return std::make_unique<FixedScript>(usual);
}

void run(const Options& options) {
  raise_file_limit();
  std::signal(SIGPIPE, SIG_IGN);
  const std::unique_ptr<Script> script = make_script(options);
  Conversation conversation{.route = make_route(options),
                            .script = *script,
                            .reconnects = options.reconnect,
                            .download_size = options.download};
  Driver driver(conversation, options.connections);
  prepare(options, driver);
  measure(options, driver);
  run_errand(driver, script->begin_audit());
  driver.check_quiet();
}

}  // namespace
}  // namespace bench

int main(int argument_count, char** arguments) {
  try {
    bench::run(bench::parse_options(argument_count, arguments));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "load: %s\n", error.what());
    return 1;
  }
}
