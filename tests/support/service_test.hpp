// The fixture for tests that write a module, and run it in workers that share the test's loop.
#pragma once

#include <memory>
#include <vector>

#include <gyre/http.hpp>

#include "support/client.hpp"
#include "support/loop_test.hpp"

namespace gyre::node {
class Worker;
}

namespace gyre::testing {

class ServiceTest : public LoopTest {
 public:
  ServiceTest();
  ~ServiceTest() override;

 protected:
  /// Loads the module, with the text of a gyre.toml. Clients reach worker 0.
  void start(void (*module)(App&), std::string_view settings = "", unsigned workers = 1);
  /// As a crash would.
  void stop();

  /// Keeps the service running, out of the way of the next one.
  struct SetAside {
    std::shared_ptr<void> service;
    node::Worker* worker;
  };
  SetAside set_aside();

  /// Makes this module the next version in every worker. Throws if it is refused.
  void swap_to(void (*module)(App&));

  /// The message with which the module is refused.
  std::string refusal_of(void (*module)(App&), std::string_view settings = "");

  /// Each listener is on a free port, whatever the settings say. The main one is first.
  net::Address address(std::size_t listener = 0) const;
  Client connect(int receive_buffer = 0);
  Reply get(std::string_view target) { return connect().get(target); }

  App app(unsigned index = 0);
  /// A handle as a Cmd of that worker would have it.
  template <class Handle>
  Handle handle(unsigned index = 0) {
    return app(index).handle<Handle>();
  }

  /// The nth key that the worker owns.
  std::string key_on(unsigned index, unsigned nth = 0) const;

  node::Worker& worker(unsigned index = 0);
  void destroy_worker(unsigned index);
  std::size_t connection_count();
  std::size_t session_count();

 private:
  struct Service;

  std::unique_ptr<Service> service_;
};

}  // namespace gyre::testing
