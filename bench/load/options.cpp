#include "load/options.hpp"

#include <CLI/CLI.hpp>

#include <cstdlib>

namespace bench {

Options parse_options(int argument_count, char** arguments) {
  Options options;
  CLI::App app("Loads an HTTP server on this machine, checks every reply, and prints JSON.");
  app.option_defaults()->always_capture_default();
  app.add_option("server", options.server, "127.0.0.1:PORT")->required();
  app.add_option("--source", options.source, "Connect from this address in 127.0.0.0/8");
  app.add_flag("--tls", options.tls, "TLS 1.3, with TLS_AES_128_GCM_SHA256 and X25519");
  app.add_option("--path", options.path, "What to ask for");
  auto* body = app.add_option("--body", options.body, "The answer to expect");
  app.add_option("--post", options.post, "A file of JSON to send")->check(CLI::ExistingFile);
  app.add_option("--header", options.headers, "A further line of each request")
      ->expected(1)
      ->take_all();
  app.add_option("--connections", options.connections)->check(CLI::Range(1, 100'000));
  app.add_option("--seconds", options.seconds, "Length of a phase")->check(CLI::Range(0., 600.));
  app.add_option("--warm-up", options.warm_up, "Seconds of load before that")
      ->check(CLI::Range(0., 60.));
  auto* depth = app.add_option("--depth", options.depth, "Pipeline this many requests")
                    ->check(CLI::Range(1, 256));
  app.add_option("--rates", options.rates,
                 "A phase at each, in requests a second. 0 is full speed; others report latency")
      ->delimiter(',')
      ->check(CLI::Range(0., 1e7));
  auto* keys = app.add_option("--keys", options.keys, "POST to this many counters under --path")
                   ->check(CLI::Range(1, 1'000'000))
                   ->excludes(body);
  auto* reconnect =
      app.add_flag("--reconnect", options.reconnect, "A new connection for each request")
          ->excludes(depth);
  app.add_option("--download", options.download, "Expect this many zeros")->excludes(body, keys);
  app.add_option("--heavy-path", options.heavy_path, "Ask 1% of the time, untimed, for this \"ok\"")
      ->excludes(depth, keys);
  app.add_flag("--idle", options.idle, "One request on each connection, in place of the warm-up")
      ->excludes(depth, keys, reconnect);
  app.add_flag("--supervised", options.supervised,
               "Print a line and wait for one, before and after each phase");
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }
  return options;
}

}  // namespace bench
