#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include <gyre/core/combine.hpp>
#include <gyre/http/client_options.hpp>
#include <gyre/testing/test_app.hpp>

#include "testing/simulated_node.hpp"

namespace gyre {
namespace {

namespace fs = std::filesystem;

std::uint64_t choose_seed(std::uint64_t given) {
  const char* variable = std::getenv("GYRE_SEED");
  const std::string_view text = variable != nullptr ? variable : "";
  if (!text.empty() &&
      std::from_chars(text.begin(), text.end(), given) != std::from_chars_result{text.end(), {}}) {
    throw Error(Code::invalid_argument, "GYRE_SEED has to be a whole number");
  }
  return given;
}

// The test may never join it.
Step<> log_failure(Step<> step) {
  try {
    co_await std::move(step);
  } catch (...) {
    if (const Error error = to_error(std::current_exception());
        !Context::current().is_cancelled()) {
      log::error("a spawned Step failed",
                 {{"error", error.message()}, log::Field::lines("stack", error.stack())});
    }
    throw;
  }
}

struct Scratch {
  Scratch() {
    if (mkdtemp(path.data()) == nullptr) {
      throw system_failure("cannot make a folder for a TestApp in " + path, errno);
    }
  }
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "gyre-test-XXXXXX";
};

// The keys that are left out would have the test reach what is real, or need a real master.
reflect::Document read_settings(const TestOptions& options, const std::string& state_dir) {
  std::vector<reflect::Override> overrides;
  overrides.reserve(options.overrides.size());
  for (const std::string& assignment : options.overrides) {
    overrides.push_back({assignment});
  }
  if (!options.file.empty() && !options.settings.empty()) {
    throw Error(Code::invalid_argument,
                "give a TestApp a file or settings, and use overrides to add");
  }
  reflect::Document document =
      options.file.empty() ? reflect::Document::parse(options.settings, "settings", overrides)
                           : reflect::Document::load(options.file, overrides);
  const std::array<reflect::Override, 3> own{{{"modules=linked"},
                                              {fmt::format("workers={}", options.workers)},
                                              {"state_dir=" + state_dir}}};
  const auto fixed = reflect::Document::parse("", "TestApp", own);
  for (const char* key : {"modules", "workers", "state_dir", "io", "tls", "proxy_from", "route_by",
                          "durable", "trace", "admin"}) {
    document.keep(key, fixed);
  }
  return document;
}

}  // namespace

struct TestApp::State {
  struct StandIn {
    Module module;
    std::string settings;
  };

  State(Module its_module, TestOptions given)
      : module(std::move(its_module)),
        options(std::move(given)),
        seed(choose_seed(options.seed)),
        world(seed, options.start, options.real_time) {}

  simulated::Node::Modules with_replacements(Module entry) const {
    simulated::Node::Modules all = replacements;
    all.push_back(std::move(entry));
    return all;
  }

  static std::string host_of(std::size_t stand_in) {
    return fmt::format("stand-in-{}.test", stand_in);
  }

  void start() {
    for (std::size_t index = others.size(); index < stand_ins.size(); ++index) {
      others.emplace_back(world, runner.loop, host_of(index),
                          read_settings({.workers = 1, .settings = stand_ins[index].settings},
                                        fmt::format("{}/{}", scratch.path, index)),
                          simulated::Node::Modules{stand_ins[index].module});
    }
    node.emplace(world, runner.loop, "service.test", read_settings(options, scratch.path),
                 with_replacements(module));
  }

  void check_unstarted() const {
    if (node) {
      throw Error(Code::internal, "replace things before the TestApp is first used");
    }
  }

  void wait_until(const std::function<bool()>& condition) {
    if (!world.turn_until(condition, later(Clock::now(), options.patience))) {
      throw Error(Code::deadline_exceeded,
                  fmt::format("still waiting after the TestApp's patience of {}, with the seed {}",
                              to_text(options.patience), seed));
    }
  }

  Module module;
  TestOptions options;
  std::uint64_t seed;
  simulated::Node::Modules replacements;
  std::vector<StandIn> stand_ins;
  Scratch scratch;
  simulated::World world;
  simulated::World::Runner runner{world};
  std::list<simulated::Node> others;
  std::optional<simulated::Node> node;
  std::optional<Scope> spawned{runner.loop};
};

TestApp::Module TestApp::load(const std::string& path) {
  return [library = std::make_shared<gyre::Module>(fs::absolute(path), path)](App& app) {
    library->entry()(app);
  };
}

TestApp::TestApp(Module module, TestOptions options)
    : state_(std::make_unique<State>(std::move(module), std::move(options))) {}

TestApp::~TestApp() = default;

std::uint64_t TestApp::seed() const {
  return state_->seed;
}

TestApp::State& TestApp::started() {
  if (!state_->node) {
    state_->start();
  }
  return *state_;
}

void TestApp::add_replacement(Module module) {
  state_->check_unstarted();
  state_->replacements.push_back(std::move(module));
}

void TestApp::replace_provided(std::string_view interface, void* object) {
  add_replacement([=](App& app) { app.version_.providers().replace(interface, object); });
}

void TestApp::replace_server(std::string_view table, Module module, std::string settings) {
  state_->check_unstarted();
  state_->options.overrides.push_back(fmt::format("{}.url={}://{}", table,
                                                  table.starts_with("redis.") ? "redis" : "http",
                                                  State::host_of(state_->stand_ins.size())));
  state_->stand_ins.push_back({std::move(module), std::move(settings)});
}

http::Client TestApp::client() {
  started();
  return http::Client(
      {.url = Secret(url), .timeout = state_->options.patience, .max_redirects = 0});
}

http::ClientReply TestApp::send(http::ClientRequest request) {
  const http::Client own = client();
  return run(own.send(std::move(request)));
}

TestSocket TestApp::websocket(http::Target target, http::WebSocketClientOptions options) {
  return {*this,
          run(http::WebSocketClient::connect(client(), std::move(target), std::move(options)))};
}

App TestApp::outsider() {
  return App(started().node->outsider().version());
}

void TestApp::run_to_end(Frame& frame) {
  Scope scope(started().runner.loop);
  scope.borrow(frame);
  state_->wait_until([&] { return scope.size() == 0; });
}

void TestApp::adopt(Step<> step) {
  started().spawned->adopt(log_failure(std::move(step)));
}

void TestApp::join() {
  const auto renew = [](State* state) { state->spawned.emplace(state->runner.loop); };
  const std::unique_ptr<State, decltype(renew)> joining(&started());
  run(state_->spawned->join());
}

// A timer fires up to a tick late, and its worker may be held up.
void TestApp::advance(Duration span) {
  const TimePoint end = later(Clock::now() + Duration(2) + simulated::World::longest_hold, span);
  if (end == never) {
    throw Error(Code::internal, "a TestApp cannot advance for ever");
  }
  started().world.turn_until([] { return false; }, end);
}

void TestApp::swap_to(Module module) {
  started().node->swap_to(state_->with_replacements(std::move(module)));
}

bool TestApp::move(std::string_view key, unsigned worker) {
  return started().node->move(key, worker);
}

void TestApp::kill(unsigned worker) {
  started().node->kill(worker);
  if (Context::running() == nullptr) {
    state_->wait_until([&] { return state_->node->is_whole(); });
    // The others have yet to find their links to it closed.
    advance(Duration::zero());
  }
}

unsigned TestApp::owner_of(std::string_view key) {
  return started().node->owner_of(key);
}

std::string TestApp::metrics() {
  return started().node->totals().to_text();
}

void TestSocket::send(std::string_view text) const {
  app_->run([](const TestSocket& socket, std::string_view message) -> Step<> {
    co_await socket.client_.send(message);
  }(*this, text));
}

std::optional<std::string> TestSocket::receive(Duration limit) const {
  try {
    const auto message = app_->run(timeout(limit, client_.receive()));
    return message ? std::optional(message->data) : std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::deadline_exceeded) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace gyre
