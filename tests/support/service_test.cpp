#include "support/service_test.hpp"

#include "app/session_host.hpp"
#include "net/sockets.hpp"
#include "node/worker.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {

namespace {

node::Worker::Loader loader_of(void (*module)(App&)) {
  return [module](const node::NodeSettings&) {
    std::vector<Module> modules;
    modules.emplace_back(module, "test");
    return modules;
  };
}

}  // namespace

struct ServiceTest::Service {
  Service(Loop& loop, void (*module)(App&), std::string_view text, unsigned count)
      : document(reflect::Document::parse(
            text, state.path("gyre.toml"),
            std::array<reflect::Override, 2>{
                {{"modules=linked"}, {"workers=" + std::to_string(count)}}})) {
    const std::vector<node::Listener> listeners = settings.listeners();
    const auto tls = node::TlsBundle::read(listeners);
    for (unsigned index = 0; index < count; ++index) {
      workers.push_back(std::make_unique<node::Worker>(
          loop, node::Worker::Setup{1, copy_of_document(), loader_of(module), tls, index}));
      workers.back()->join(folder, node::SlotTable::dealt_to(count), index);
    }
    workers.front()->version().snapshots().validate();
    gyre::run(loop, workers.front()->check_store());
    for (const node::Listener& listener : listeners) {
      open(loop, listener);
    }
    for (const auto& worker : workers) {
      worker->start();
    }
  }

  reflect::Document copy_of_document() const { return reflect::Document::restore(document.save()); }

  void open(Loop& loop, const node::Listener& listener) {
    const std::size_t index = addresses.size();
    Descriptor socket =
        net::open_listener(listener.listen->with_port(0),
                           listener.udp ? net::Delivery::datagrams : net::Delivery::stream);
    addresses.push_back(net::Address::local_of(socket.number()));
    const auto serve = [this, index](Descriptor each) {
      workers[0]->serve({index}, std::move(each));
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

void ServiceTest::stop() {
  service_.reset();
}

ServiceTest::SetAside ServiceTest::set_aside() {
  node::Worker* first = &worker();
  return {std::move(service_), first};
}

void ServiceTest::swap_to(void (*module)(App&)) {
  const unsigned number = worker().version_number() + 1;
  for (const auto& each : service_->workers) {
    each->prepare(number, service_->copy_of_document(), loader_of(module));
  }
  for (const auto& each : service_->workers) {
    each->commit(number);
  }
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
  const auto slots = node::SlotTable::dealt_to(static_cast<unsigned>(service_->workers.size()));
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

App ServiceTest::app(unsigned index) {
  return App(worker(index).version());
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
