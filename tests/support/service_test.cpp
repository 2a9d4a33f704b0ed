#include "support/service_test.hpp"

#include <gyre/net/listen.hpp>

#include "app/session_host.hpp"
#include "node/worker.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {

struct ServiceTest::Service {
  Service(Loop& loop, void (*module)(App&), std::string_view text, unsigned count)
      : document(reflect::Document::parse(
            text, state.path("gyre.toml"),
            std::array<std::string, 2>{"modules=linked", "workers=" + std::to_string(count)})),
        acceptor(loop, net::listen_tcp(net::Address::parse("0")),
                 {[this](Descriptor socket) { workers[0]->serve(std::move(socket)); }}) {
    for (unsigned index = 0; index < count; ++index) {
      std::vector<Module> modules;
      modules.emplace_back(module, "test");
      workers.push_back(std::make_unique<node::Worker>(
          loop, node::Worker::Setup{document, settings, std::move(modules), index}));
      workers.back()->join(folder, node::SlotTable(count));
    }
    for (const auto& worker : workers) {
      worker->start();
    }
    acceptor.resume();
  }

  TemporaryFolder state;
  reflect::Document document;
  node::NodeSettings settings = node::NodeSettings::read(document);
  node::RunFolder folder = node::RunFolder::claim(state.path());
  std::vector<std::unique_ptr<node::Worker>> workers;
  Acceptor acceptor;
};

ServiceTest::ServiceTest() = default;
ServiceTest::~ServiceTest() = default;

void ServiceTest::start(void (*module)(App&), std::string_view settings, unsigned workers) {
  service_ = std::make_unique<Service>(loop, module, settings, workers);
}

std::string ServiceTest::refusal_of(void (*module)(App&), std::string_view settings) {
  return error_from([&] { start(module, settings); }).message();
}

Client ServiceTest::connect(int receive_buffer) {
  return Client(
      net::Address::local_of(service_->acceptor.descriptor()), [this] { turn(); }, receive_buffer);
}

std::string ServiceTest::key_on(unsigned index, unsigned nth) const {
  const node::SlotTable slots(static_cast<unsigned>(service_->workers.size()));
  for (int number = 0;; ++number) {
    std::string key = "key" + std::to_string(number);
    if (slots.owner_of(slot_of(key)) == index && nth-- == 0) {
      return key;
    }
  }
}

node::Worker& ServiceTest::worker(unsigned index) {
  return *service_->workers.at(index);
}

void ServiceTest::destroy_worker(unsigned index) {
  service_->workers.at(index).reset();
}

Runtime& ServiceTest::runtime(unsigned index) {
  return worker(index).runtime();
}

std::size_t ServiceTest::connection_count() {
  return worker().connection_count();
}

std::size_t ServiceTest::session_count() {
  std::size_t count = 0;
  for (const auto& each : service_->workers) {
    count += each ? each->runtime().sessions().session_count() : 0;
  }
  return count;
}

}  // namespace gyre::testing
