#include "support/service_test.hpp"

#include "app/session_host.hpp"
#include "net/sockets.hpp"
#include "node/worker.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {

struct ServiceTest::Service {
  Service(Loop& loop, void (*module)(App&), std::string_view text, unsigned count)
      : document(reflect::Document::parse(
            text, state.path("gyre.toml"),
            std::array<std::string, 2>{"modules=linked", "workers=" + std::to_string(count)})) {
    const std::vector<node::Listener> listeners = settings.listeners();
    const auto tls = node::TlsBundle::read(listeners);
    for (unsigned index = 0; index < count; ++index) {
      std::vector<Module> modules;
      modules.emplace_back(module, "test");
      workers.push_back(std::make_unique<node::Worker>(
          loop, node::Worker::Setup{document, settings, std::move(modules), tls, index}));
      workers.back()->join(folder, node::SlotTable(count));
    }
    for (const auto& worker : workers) {
      worker->start();
    }
    for (const node::Listener& listener : listeners) {
      open(loop, listener);
    }
  }

  void open(Loop& loop, const node::Listener& listener) {
    const std::size_t index = addresses.size();
    Descriptor socket =
        net::open_listener(listener.listen->with_port(0),
                           listener.udp ? net::Delivery::datagrams : net::Delivery::stream);
    addresses.push_back(net::Address::local_of(socket.number()));
    const auto serve = [this, index](Descriptor each) {
      workers[0]->serve(index, std::move(each));
    };
    if (listener.udp) {
      serve(std::move(socket));
    } else {
      acceptors.emplace_back(loop, std::move(socket), Acceptor::Handlers{serve}).resume();
    }
  }

  TemporaryFolder state;
  reflect::Document document;
  node::NodeSettings settings = node::NodeSettings::read(document);
  node::RunFolder folder = node::RunFolder::claim(state.path());
  std::vector<std::unique_ptr<node::Worker>> workers;
  std::vector<net::Address> addresses;
  std::deque<Acceptor> acceptors;
};

ServiceTest::ServiceTest() = default;
ServiceTest::~ServiceTest() = default;

void ServiceTest::start(void (*module)(App&), std::string_view settings, unsigned workers) {
  service_ = std::make_unique<Service>(loop, module, settings, workers);
}

std::string ServiceTest::refusal_of(void (*module)(App&), std::string_view settings) {
  return error_from([&] { start(module, settings); }).message();
}

net::Address ServiceTest::address(std::size_t listener) const {
  return service_->addresses.at(listener);
}

Client ServiceTest::connect(int receive_buffer) {
  return Client(address(), [this] { turn(); }, receive_buffer);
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
