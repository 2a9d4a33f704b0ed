#include "node/dispatcher.hpp"

#include <algorithm>
#include <thread>

#include <gyre/core/context.hpp>

#include "core/duplicate.hpp"
#include "net/sockets.hpp"

namespace gyre::node {
namespace {

struct Share {
  Child* child;
  bool is_lagging;
  std::vector<Arrival> arrivals;

  std::uint64_t load() const { return child->load() + arrivals.size(); }
  auto burden() const { return std::pair(is_lagging, load()); }
};

net::Delivery delivery_of(const Listener& listener) {
  return listener.udp ? net::Delivery::datagrams : net::Delivery::stream;
}

}  // namespace

Dispatcher::Port::Port(Dispatcher& dispatcher, Descriptor socket, std::size_t of,
                       std::optional<unsigned> for_worker)
    : acceptor(dispatcher.loop_, std::move(socket),
               {std::bind_front(&Dispatcher::admit, &dispatcher, of), net::log_accept_failure}),
      listener(of),
      worker(for_worker) {}

void Dispatcher::open() {
  for (std::size_t index = 0; index < listeners_.size(); ++index) {
    const Listener& listener = listeners_[index];
    const auto open_first = listener.is_shared_out ? net::open_shared_listener : net::open_listener;
    ports_.emplace_back(*this,
                        open_first(*listener.listen, delivery_of(listener), net::patience_at_start),
                        index, listener.is_shared_out ? std::optional(0U) : std::nullopt);
    addresses_.push_back(net::Address::local_of(ports_.back().acceptor.descriptor()));
  }
}

Dispatcher::Saved Dispatcher::save() const {
  Saved saved;
  for (const Port& port : ports_) {
    saved.ports.push_back({port.acceptor.descriptor(), port.listener, port.worker});
  }
  for (const Arrival& arrival : waiting_) {
    saved.waiting.push_back({arrival.socket.number(), arrival.unread.number(), arrival.label});
  }
  return saved;
}

void Dispatcher::restore(const Saved& saved) {
  addresses_.resize(listeners_.size());
  for (const Saved::Port& port : saved.ports) {
    addresses_.at(port.listener) = net::Address::local_of(port.socket);
    ports_.emplace_back(*this, Descriptor(port.socket), port.listener, port.worker);
  }
  for (const Saved::Waiting& waiting : saved.waiting) {
    take({Descriptor(waiting.socket), waiting.label, Descriptor(waiting.unread)});
  }
  reconsider();
}

std::vector<int> Dispatcher::sockets_for(unsigned worker) {
  std::vector<int> sockets;
  for (std::size_t index = 0; index < listeners_.size(); ++index) {
    if (!listeners_[index].is_shared_out) {
      continue;
    }
    auto port = std::ranges::find_if(
        ports_, [&](const Port& each) { return each.listener == index && each.worker == worker; });
    if (port == ports_.end()) {
      port = ports_.emplace(
          port, *this,
          net::join_shared_listeners(addresses_[index], delivery_of(listeners_[index])), index,
          worker);
    }
    sockets.push_back(port->acceptor.descriptor());
  }
  return sockets;
}

void Dispatcher::close_datagram_sockets_from(unsigned worker) {
  ports_.remove_if(
      [&](const Port& port) { return listeners_[port.listener].udp && port.worker >= worker; });
}

void Dispatcher::take(Arrival arrival) {
  waiting_by_client_.add(arrival.label.client);
  waiting_.push_back(std::move(arrival));
  loop_.post_flush(*this);
}

void Dispatcher::hold(bool is_held) {
  is_held_ = is_held;
  reconsider();
}

bool Dispatcher::is_at_rest() {
  return std::ranges::all_of(ports_, [](Port& port) { return port.acceptor.is_at_rest(); });
}

void Dispatcher::admit(std::size_t listener, Descriptor socket) {
  const Listener& rules = listeners_[listener];
  const std::optional<unsigned> cap = settings_.max_connections_per_address;
  Label label{.listener = static_cast<std::uint8_t>(listener),
              .is_directed = rules.route_by && rules.route_by->source == RouteBy::Source::address};
  if (cap || label.is_directed) {
    try {
      const net::Address peer = net::Address::peer_of(socket.number());
      const bool is_proxy = std::ranges::any_of(
          rules.proxy_from, [&](const auto& each) { return each.contains(peer); });
      label.client = cap && !is_proxy ? client_key(peer) : uncounted;
      label.is_directed = label.is_directed && !is_proxy;
      label.slot = slot_of(peer.host());
    } catch (const Error&) {
      return;  // It has gone already.
    }
  }
  if (label.client != uncounted) {
    unsigned count = waiting_by_client_.of(label.client);
    for (const Child& child : children_) {
      count += child.clients().of(label.client);
    }
    if (count >= *cap) {
      warn_now_and_then("closing new connections of a client at max_connections_per_address", *cap);
      return;
    }
  }
  take({std::move(socket), label});
}

void Dispatcher::warn_now_and_then(std::string_view message, std::uint64_t limit) {
  if (loop_.now() >= no_warning_before_) {
    no_warning_before_ = loop_.now() + std::chrono::seconds(10);
    log::warning(message, {{"limit", limit}});
  }
}

void Dispatcher::reconsider() {
  loop_.post_flush(*this);
}

bool Dispatcher::has_room(const Child& child) const {
  return child.can_take_connections() && child.load() < room_in_worker();
}

std::uint64_t Dispatcher::node_cap() const {
  return std::min(settings_.max_connections.value_or(UINT64_MAX),
                  room_in_worker() * table_.worker_count);
}

std::uint64_t Dispatcher::room_in_node() const {
  std::uint64_t room = node_cap();
  for (const Child& child : children_) {
    room -= std::min(room, child.load());
  }
  return room;
}

void Dispatcher::on_turn() {
  const std::size_t batch_size = waiting_.size();
  pass_waiting();
  if (batch_size > waiting_.size()) {
    let_clients_gather(batch_size);
  }
  const bool is_at_cap = room_in_node() == 0;
  if (is_at_cap) {
    warn_now_and_then(
        "new connections wait: the node is at max_connections, or at what ulimit -n allows",
        node_cap());
  }
  const bool has_taker = !is_at_cap && std::ranges::any_of(children_, [&](const Child& child) {
    return has_room(child);
  });
  for (Port& port : ports_) {
    const bool is_attended = std::ranges::any_of(children_, [&](const Child& child) {
      return child.index() == port.worker && child.state() == Child::State::serving;
    });
    if (has_taker && !is_held_ && !is_attended && !listeners_[port.listener].udp) {
      port.acceptor.resume();
    } else {
      port.acceptor.pause();
    }
  }
}

// Waking the master and then a worker for each connection costs a quarter as much again as serving
// it. So while clients come thousands a second, the master naps briefly between batches. When naps
// keep gathering no second client, as with one that connects in a loop, it gives them up for a
// while.
void Dispatcher::let_clients_gather(std::size_t last_batch_size) {
  using namespace std::chrono_literals;
  constexpr unsigned most_idle_naps = 8;
  const TimePoint now = loop_.now();
  idle_naps_ = last_batch_size > 1 ? 0 : idle_naps_;
  if (now - std::exchange(last_batch_at_, now) > 500us || now < no_nap_before_) {
    return;
  }
  if (++idle_naps_ > most_idle_naps) {
    idle_naps_ = 0;
    no_nap_before_ = now + 20ms;
  } else {
    std::this_thread::sleep_for(50us);
  }
}

// A worker that refuses its share is left out of the next round, so the rounds come to an end.
void Dispatcher::pass_waiting() {
  while (!waiting_.empty() && pass_round()) {
  }
}

bool Dispatcher::pass_round() {
  std::vector<Share> shares;
  for (Child& child : children_) {
    if (has_room(child)) {
      shares.push_back({&child, child.is_lagging(), {}});
    }
  }
  const std::uint64_t most =
      std::min<std::uint64_t>(most_descriptors_per_message / 2, room_in_node());
  std::uint64_t dealt = 0;
  for (; dealt < most && !waiting_.empty() && !shares.empty(); ++dealt) {
    const Label& label = waiting_.front().label;
    const auto owner = std::ranges::find_if(shares, [&](const Share& each) {
      return label.is_directed &&
             each.child->id() == table_.owner_of(static_cast<Slot>(label.slot)) &&
             each.load() < room_in_worker();
    });
    Share& share =
        owner != shares.end() ? *owner : *std::ranges::min_element(shares, {}, &Share::burden);
    if (share.load() >= room_in_worker()) {
      break;
    }
    share.arrivals.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
  for (Share& share : shares) {
    if (share.arrivals.empty() || share.child->pass(share.arrivals)) {
      for (const Arrival& arrival : share.arrivals) {
        waiting_by_client_.remove(arrival.label.client);
      }
    } else {
      std::ranges::move(share.arrivals, std::front_inserter(waiting_));
    }
  }
  return dealt > 0;
}

// They finish in order, so the last one speaks for all.
Step<> Dispatcher::finish() {
  Wait finished;
  for (Port& port : ports_) {
    port.acceptor.finish([&finished, is_last = &port == &ports_.back()] {
      if (is_last) {
        finished.wake();
      }
    });
  }
  co_await finished;
  pass_waiting();
  waiting_.clear();
}

}  // namespace gyre::node
