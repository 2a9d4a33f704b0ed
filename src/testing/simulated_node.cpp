#include "testing/simulated_node.hpp"

#include <fmt/core.h>

#include "net/sockets.hpp"

namespace gyre::simulated {
namespace {

constexpr std::uint64_t longest_restart_milliseconds = 20;

node::Worker::Loader loader_of(const Node::Modules& entries) {
  return [entries](const node::NodeSettings& /*settings*/) {
    std::vector<Module> modules;
    for (const Module::Entry& entry : entries) {
      modules.emplace_back(entry, "under test");
    }
    return modules;
  };
}

}  // namespace

Node::Process::Process(Node& node, unsigned index)
    : runner(node.world_),
      worker(runner.loop, node.setup_for(index, node.version_, node.modules_)) {
  worker.join(node.folder_, node.table_, index);
}

Node::Node(World& world, Loop& masters_loop, const std::string& host, reflect::Document document,
           Modules modules)
    : world_(world),
      loop_(masters_loop),
      document_(std::move(document)),
      settings_(node::NodeSettings::read(document_)),
      folder_(node::RunFolder::claim(settings_.state_dir.text)),
      modules_(std::move(modules)),
      table_(node::SlotTable::dealt_to(*settings_.workers)) {
  const net::Address address = folder_.control_socket();
  acceptor_.emplace(
      loop_, net::open_listener(address),
      Acceptor::Handlers{std::bind_front(&Node::pass, this), net::log_accept_failure});
  acceptor_->resume();
  world.add_host(host, address);
  for (unsigned index = 0; index < table_.worker_count; ++index) {
    places_.emplace_back(*this, index).process = std::make_shared<Process>(*this, index);
  }
  Process& first = *places_.front().process;
  first.worker.version().snapshots().validate();
  gyre::run(first.runner.loop, first.worker.check_store());
  manifest_ = first.worker.version().manifest();
  history_.record(manifest_);
  for (Place& place : places_) {
    place.process->worker.start();
  }
}

node::Worker::Setup Node::setup_for(unsigned index, unsigned version,
                                    const Modules& modules) const {
  node::Worker::Setup setup{version,
                            reflect::Document::restore(document_.save()),
                            {},
                            node::TlsBundle::read(settings_.listeners()),
                            index};
  setup.load = loader_of(modules);
  return setup;
}

node::Worker& Node::outsider() {
  if (!outsider_) {
    const auto index = static_cast<unsigned>(places_.size());
    outsider_.emplace(loop_, setup_for(index, version_, modules_)).join(folder_, table_, index);
  }
  return *outsider_;
}

Node::Place& Node::place_at(unsigned index) {
  if (index >= places_.size()) {
    throw Error(Code::internal,
                fmt::format("there is no worker {}: they are 0 to {}", index, places_.size() - 1));
  }
  return places_[index];
}

void Node::order(Place& place, std::function<void(node::Worker&)> action) {
  if (Process* process = place.process.get()) {
    process->runner.loop.handle().post_completion(
        [process, action = std::move(action)] { action(process->worker); });
  }
}

void Node::wait_until(const std::function<bool()>& condition) {
  if (!world_.turn_until(condition, later(Clock::now(), settings_.start_timeout))) {
    throw Error(Code::deadline_exceeded, "a worker has not answered within start_timeout");
  }
}

// An order is destroyed once it has been carried out, or with its worker.
void Node::order_and_wait(Place& place, std::function<void(node::Worker&)> action) {
  const auto shared = std::make_shared<decltype(action)>(std::move(action));
  order(place, [shared](node::Worker& worker) { (*shared)(worker); });
  wait_until([&] { return shared.use_count() == 1; });
}

void Node::pass(Descriptor client) {
  std::vector<Place*> living;
  for (Place& place : places_) {
    if (place.process) {
      living.push_back(&place);
    }
  }
  if (living.empty()) {
    unpassed_.push_back(std::move(client));
    return;
  }
  order(*living[world_.draw(living.size())],
        [socket = std::make_shared<Descriptor>(std::move(client))](node::Worker& worker) {
          worker.serve({}, std::move(*socket));
        });
}

void Node::kill(unsigned index) {
  Place& place = place_at(index);
  if (place.process) {
    retired_.retire(place.process->runner.loop.service<metrics::Registry>().page());
    place.process.reset();
    loop_.set_timer(place, Clock::now() + Duration(world_.draw(longest_restart_milliseconds)));
  }
}

void Node::replace(Place& place) {
  place.process = std::make_shared<Process>(*this, place.index);
  place.process->worker.start();
  for (Descriptor& client : std::exchange(unpassed_, {})) {
    pass(std::move(client));
  }
}

bool Node::is_whole() const {
  return std::ranges::all_of(places_, [](const Place& place) { return place.process != nullptr; });
}

void Node::publish() {
  ++table_.epoch;
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the std::function frees it.
  for (Place& place : places_) {
    order(place, [table = table_](node::Worker& worker) { worker.set_table(table); });
  }
  if (outsider_) {
    outsider_->set_table(table_);
  }
}

// As node::try_move.
bool Node::move(std::string_view key, unsigned to) {
  const Bucket bucket = bucket_of(slot_of(key));
  const node::Move move{
      {bucket, static_cast<Bucket>(bucket + 1)}, owner_of(key), place_at(to).index};
  if (move.from == move.to) {
    return true;
  }
  wait_until([&] { return places_[move.from].process && places_[move.to].process; });
  const std::weak_ptr<Process> source = places_[move.from].process;
  const std::weak_ptr<Process> target = places_[move.to].process;
  const auto is_taken = std::make_shared<std::optional<bool>>();
  order(places_[move.from], [=](node::Worker& worker) {
    worker.hand_over(move,
                     [=](const std::optional<std::string>& failure) { *is_taken = !failure; });
  });
  wait_until([&] { return is_taken->has_value() || source.expired(); });
  const bool has_moved = is_taken->value_or(false) && !target.expired();
  if (has_moved) {
    table_.apply(move);
  }
  publish();
  return has_moved;
}

// As node::Swapper.
void Node::swap_to(Modules modules) {
  const unsigned number = ++last_version_;
  World::Runner trial(world_);
  Manifest manifest = node::Worker(trial.loop, setup_for(0, number, modules)).version().manifest();
  history_.check(manifest_, manifest);
  const auto prepare = [this, number, modules](node::Worker& worker) {
    worker.prepare(number, reflect::Document::restore(document_.save()), loader_of(modules));
  };
  std::vector<std::weak_ptr<Process>> prepared;
  try {
    for (Place& place : places_) {
      prepared.push_back(place.process);
      order_and_wait(place, prepare);
    }
  } catch (const Error&) {
    for (Place& place : places_) {
      order(place, &node::Worker::discard_prepared);
    }
    throw;
  }
  history_.record(manifest);
  manifest_ = std::move(manifest);
  modules_ = std::move(modules);
  version_ = number;
  for (Place& place : places_) {
    if (prepared[place.index].expired()) {
      order(place, prepare);
    }
    order(place, [number](node::Worker& worker) { worker.commit(number); });
  }
  for (Place& place : places_) {
    order_and_wait(place, [](node::Worker& /*worker*/) {});
  }
}

metrics::Totals Node::totals() {
  metrics::Totals all = retired_;
  for (Place& place : places_) {
    if (place.process) {
      place.process->worker.measure();
      all.add(place.process->runner.loop.service<metrics::Registry>().page());
    }
  }
  return all;
}

}  // namespace gyre::simulated
