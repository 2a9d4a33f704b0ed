#include "node/dispatcher.hpp"

#include <algorithm>
#include <thread>

#include <gyre/core/error.hpp>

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

}  // namespace

Dispatcher::Port::Port(Dispatcher& dispatcher, Descriptor socket, std::size_t of,
                       std::optional<unsigned> for_worker)
    : acceptor(dispatcher.loop_, std::move(socket),
               {std::bind_front(&Dispatcher::admit, &dispatcher, of), net::log_accept_failure}),
      listener(of),
      worker(for_worker) {}

Dispatcher::Dispatcher(Loop& loop, const NodeSettings& settings,
                       const std::vector<Listener>& listeners, std::deque<Child>& children)
    : loop_(loop), settings_(settings), listeners_(listeners), children_(children) {
  for (std::size_t index = 0; index < listeners.size(); ++index) {
    open(index);
  }
}

void Dispatcher::open(std::size_t index) {
  const Listener& listener = listeners_[index];
  if (listener.is_shared_out) {
    unsigned worker = 0;
    for (Descriptor& socket : net::open_shared_listeners(
             *listener.listen, *settings_.workers,
             listener.udp ? net::Delivery::datagrams : net::Delivery::stream)) {
      ports_.emplace_back(*this, std::move(socket), index, worker++);
    }
  } else {
    ports_.emplace_back(*this, net::open_listener(*listener.listen), index, std::nullopt);
  }
  addresses_.push_back(net::Address::local_of(ports_.back().acceptor.descriptor()));
}

std::vector<int> Dispatcher::sockets_for(const Child& child) const {
  std::vector<int> sockets;
  for (const Port& port : ports_) {
    if (port.worker == child.index()) {
      sockets.push_back(port.acceptor.descriptor());
    }
  }
  return sockets;
}

void Dispatcher::admit(std::size_t listener, Descriptor socket) {
  Arrival arrival{std::move(socket), {.listener = listener}};
  if (const std::optional<unsigned> cap = settings_.max_connections_per_address) {
    try {
      const net::Address peer = net::Address::peer_of(arrival.socket.number());
      const bool is_proxy = std::ranges::any_of(
          listeners_[listener].proxy_from, [&](const auto& each) { return each.contains(peer); });
      arrival.label.client = is_proxy ? uncounted : client_key(peer);
    } catch (const Error&) {
      return;  // It has gone already.
    }
    unsigned count = waiting_by_client_.of(arrival.label.client);
    for (const Child& child : children_) {
      count += child.clients().of(arrival.label.client);
    }
    if (count >= *cap) {
      warn_now_and_then("closing new connections of a client at max_connections_per_address", *cap);
      return;
    }
    waiting_by_client_.add(arrival.label.client);
  }
  waiting_.push_back(std::move(arrival));
  loop_.post_flush(*this);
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
  return child.can_take_connections() && child.load() < settings_.connections_per_worker();
}

std::uint64_t Dispatcher::room_in_node() const {
  std::uint64_t room = *settings_.max_connections;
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
        *settings_.max_connections);
  }
  const bool has_taker = !is_at_cap && std::ranges::any_of(children_, [&](const Child& child) {
    return has_room(child);
  });
  for (Port& port : ports_) {
    const bool is_attended =
        port.worker && children_[*port.worker].state() == Child::State::serving;
    if (has_taker && !is_attended && !listeners_[port.listener].udp) {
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
  const std::uint64_t most = std::min<std::uint64_t>(most_descriptors_per_message, room_in_node());
  std::uint64_t dealt = 0;
  for (; dealt < most && !waiting_.empty() && !shares.empty(); ++dealt) {
    Share& share = *std::ranges::min_element(shares, {}, &Share::burden);
    if (share.load() >= settings_.connections_per_worker()) {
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
void Dispatcher::finish(std::function<void()> then) {
  for (Port& port : ports_) {
    if (&port != &ports_.back()) {
      port.acceptor.finish([] {});
    }
  }
  ports_.back().acceptor.finish([this, then = std::move(then)] {
    pass_waiting();
    waiting_.clear();
    then();
  });
}

}  // namespace gyre::node
