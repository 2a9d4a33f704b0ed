// A whole service in the calling thread: real workers, Sessions and protocols, on a virtual clock.
// Time passes only inside its calls, and skips whatever is idle. The seed decides which worker goes
// next, and for how long one is held up, so a run with the same seed repeats.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <gyre/app/app.hpp>
#include <gyre/core/scope.hpp>
#include <gyre/http/client.hpp>
#include <gyre/http/websocket_client.hpp>

namespace gyre {

struct TestOptions {
  unsigned workers = 3;
  /// The variable GYRE_SEED replaces it.
  std::uint64_t seed = 1;
  /// A gyre.toml. Its modules, workers, state_dir, io, tls, proxy_from, route_by, durable, trace
  /// and admin are left out.
  std::string file = {};
  /// Or else the text of one.
  std::string settings = {};
  /// As for `--set`.
  std::vector<std::string> overrides = {};
  /// What WallClock says at first.
  WallClock::time_point start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  /// A call that is still waiting after this much virtual time throws.
  Duration patience = std::chrono::hours(1);
  /// Idle time is waited out, so that real servers and child processes can answer.
  bool real_time = false;
};

class TestApp;

/// It has to be destroyed before its TestApp.
class TestSocket {
 public:
  void send(std::string_view text) const;
  /// Nothing if none comes within the limit, or if the server has closed.
  std::optional<std::string> receive(Duration limit = std::chrono::seconds(10)) const;
  /// For Steps, and for the rest of what a client can do.
  const http::WebSocketClient& client() const { return client_; }

 private:
  friend class TestApp;

  TestSocket(TestApp& app, http::WebSocketClient client) : app_(&app), client_(std::move(client)) {}

  TestApp* app_;
  http::WebSocketClient client_;
};

/// A thread has one at a time. It starts when it is first used, and throws then if the module is
/// refused. What makes time pass is for the test itself, not for a Step.
class TestApp {
 public:
  /// Such as `gyre_module`, from sources that are compiled into the test.
  using Module = std::function<void(App&)>;

  /// A library that `gyre_add_module` has built.
  static Module load(const std::string& path);

  explicit TestApp(Module module, TestOptions options = {});
  ~TestApp();

  std::uint64_t seed() const;

  // Replacements come before the start.

  /// Each `Use<Interface>` gets this object, which outlives the TestApp.
  template <class Interface>
  void replace(std::type_identity_t<Interface>& object) {
    replace_provided(reflect::type_name<Interface>(), &object);
  }

  /// `Service<Struct>` calls this Cmd.
  template <class Struct, class Callable>
  void replace_service(Callable callable) {
    add_replacement([callable](App& app) {
      app.adopt_cmd(Cmd::as_stand_in, reflect::type_name<Struct>(), new Callable(callable), {});
    });
  }

  /// The client of a table, such as "http_client.prices", "grpc_client.stock" or "redis.main",
  /// reaches another service, which runs this module. It gets that service's first listener.
  void replace_server(std::string_view table, Module module, std::string settings = {});

  // Each request has a connection of its own, to a worker that the seed chooses. A redirect is
  // returned, not followed.

  http::ClientReply send(http::ClientRequest request);
  http::ClientReply get(http::Target target) { return send({.target = std::move(target)}); }
  http::ClientReply post(http::Target target) {
    return send({.method = "POST", .target = std::move(target)});
  }
  template <class Value>
  http::ClientReply post(http::Target target, const Value& value) {
    return send(http::ClientRequest::json("POST", std::move(target), value));
  }

  TestSocket websocket(http::Target target, http::WebSocketClientOptions options = {});

  /// Where Steps reach the service, by HTTP or gRPC.
  static constexpr const char* url = "http://service.test";
  /// For Steps. Each has its own connections.
  http::Client client();

  /// A handle, as a member with that name would get it. It belongs to a worker of its own, which
  /// has no slots, and is never swapped or killed.
  template <class Handle>
  Handle handle(std::string_view name = {}) {
    return outsider().handle<Handle>(name);
  }

  /// Lets time pass until the Step has ended.
  template <class T>
  T run(Step<T> step) {
    run_to_end(step.frame());
    return step.take_result();
  }

  /// As `Scope::spawn`. It runs whenever time passes.
  template <class Callable, class... Arguments>
  void spawn(Callable callable, Arguments... arguments) {
    adopt(detail::make_owning_step(std::move(callable), std::move(arguments)...));
  }
  /// Waits for all that was spawned, and throws the first failure.
  void join();

  /// Lets at least this much time pass, and a few milliseconds more for what is then due.
  void advance(Duration span);

  /// As `gyre reload`. Throws if the module is refused, and then nothing has changed.
  void swap_to(Module module);
  /// Moves the key's Sessions, with their neighbours. False if a failure has called the move off.
  bool move(std::string_view key, unsigned worker);
  /// As a crash. The test then waits for the replacement; a Step that calls this does not.
  void kill(unsigned worker);

  unsigned owner_of(std::string_view key);
  /// As /metrics.
  std::string metrics();

 private:
  struct State;

  State& started();
  void replace_provided(std::string_view interface, void* object);
  void add_replacement(Module module);
  App outsider();
  void run_to_end(Frame& frame);
  void adopt(Step<> step);

  std::unique_ptr<State> state_;
};

}  // namespace gyre
