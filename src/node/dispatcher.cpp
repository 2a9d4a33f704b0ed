#include "node/dispatcher.hpp"

#include <algorithm>
#include <thread>

#include <gyre/net/listen.hpp>

namespace gyre::node {
namespace {

struct Share {
  Child* child;
  bool is_lagging;
  std::vector<Descriptor> sockets;

  auto burden() const { return std::pair(is_lagging, child->load() + sockets.size()); }
};

}  // namespace

Dispatcher::Dispatcher(Loop& loop, const NodeSettings& settings, std::deque<Child>& children)
    : loop_(loop), children_(children), is_shared_(settings.accept == Accept::reuseport) {
  std::vector<Descriptor> listeners;
  if (is_shared_) {
    listeners = net::listen_tcp_shared(*settings.listen, *settings.workers);
  } else {
    listeners.push_back(net::listen_tcp(*settings.listen));
  }
  address_ = net::Address::local_of(listeners.front().number());
  const auto on_connection = [this](Descriptor socket) {
    waiting_.push_back(std::move(socket));
    loop_.post_flush(*this);
  };
  for (Descriptor& listener : listeners) {
    acceptors_.emplace_back(loop, std::move(listener),
                            Acceptor::Handlers{on_connection, net::log_accept_failure});
  }
}

int Dispatcher::listener_for(const Child& child) const {
  return is_shared_ ? acceptors_[child.index()].descriptor() : -1;
}

void Dispatcher::reconsider() {
  loop_.post_flush(*this);
}

void Dispatcher::on_turn() {
  const std::size_t batch_size = waiting_.size();
  pass_waiting();
  if (batch_size > 0) {
    let_clients_gather(batch_size);
  }
  const bool has_taker = std::ranges::any_of(children_, &Child::can_take_connections);
  for (std::size_t index = 0; index < acceptors_.size(); ++index) {
    const bool is_attended = is_shared_ && children_[index].state() == Child::State::serving;
    if (has_taker && !is_attended) {
      acceptors_[index].resume();
    } else {
      acceptors_[index].pause();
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
  while (!waiting_.empty()) {
    std::vector<Share> shares;
    for (Child& child : children_) {
      if (child.can_take_connections()) {
        shares.push_back({&child, child.is_lagging(), {}});
      }
    }
    if (shares.empty()) {
      return;
    }
    const auto round =
        std::span(waiting_).first(std::min(waiting_.size(), most_descriptors_per_message));
    for (Descriptor& socket : round) {
      std::ranges::min_element(shares, {}, &Share::burden)->sockets.push_back(std::move(socket));
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(round));

    for (Share& share : shares) {
      std::vector<int> numbers(share.sockets.size());
      std::ranges::transform(share.sockets, numbers.begin(), &Descriptor::number);
      if (!numbers.empty() && !share.child->pass(numbers)) {
        std::ranges::move(share.sockets, std::back_inserter(waiting_));
      }
    }
  }
}

// They finish in order, so the last one speaks for all.
void Dispatcher::finish(std::function<void()> then) {
  for (Acceptor& acceptor : acceptors_) {
    if (&acceptor != &acceptors_.back()) {
      acceptor.finish([] {});
    }
  }
  acceptors_.back().finish([this, then = std::move(then)] {
    pass_waiting();
    waiting_.clear();
    then();
  });
}

}  // namespace gyre::node
