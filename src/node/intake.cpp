#include "node/intake.hpp"

#include <cerrno>

#include "net/sockets.hpp"
#include "node/worker_process.hpp"

namespace gyre::node {

Intake::Intake(Loop& loop, Worker& worker, const NodeSettings& settings,
               std::span<Descriptor> sockets, std::function<void()> on_change)
    : loop_(loop),
      worker_(worker),
      most_connections_(settings.connections_per_worker()),
      on_change_(std::move(on_change)) {
  const std::vector<Listener> listeners = settings.listeners();
  auto socket = sockets.begin();
  for (std::size_t index = 0; index < listeners.size() && socket != sockets.end(); ++index) {
    const auto serve = [this, index](Descriptor accepted) {
      worker_.serve(index, std::move(accepted));
      pace();
    };
    if (listeners[index].udp) {
      worker.serve(index, std::move(*socket++));
    } else if (listeners[index].is_shared_out) {
      acceptors_.emplace_back(loop, std::move(*socket++),
                              Acceptor::Handlers{serve, net::log_accept_failure});
    }
  }
}

void Intake::start() {
  has_started_ = true;
  pace();
}

void Intake::pace() {
  for (Acceptor& acceptor : acceptors_) {
    if (has_started_ && worker_.connection_count() < most_connections_) {
      acceptor.resume();
    } else {
      acceptor.pause();
    }
  }
  on_change_();
}

void Intake::take(ChannelMessage& connections) {
  const std::vector<Label> labels = from_text<Label>(connections.text);
  std::vector<Descriptor>& sockets = connections.descriptors;
  received_ += labels.size();
  // The kernel has closed those that did not fit.
  const bool has_lost_some = sockets.size() < labels.size();
  if (!std::exchange(is_out_of_descriptors_, has_lost_some) && has_lost_some) {
    net::log_accept_failure(EMFILE);
  }
  for (std::size_t index = 0; index < labels.size(); ++index) {
    if (index >= sockets.size()) {
      release(labels[index].client);
      continue;
    }
    if (labels[index].client != uncounted) {
      clients_[sockets[index].number()] = labels[index].client;
    }
    worker_.serve(labels[index].listener, std::move(sockets[index]));
  }
  pace();
}

void Intake::on_closed(int socket) {
  if (const auto entry = clients_.extract(socket)) {
    release(entry.mapped());
  }
  pace();
}

void Intake::release(ClientKey client) {
  if (client != uncounted) {
    released_.push_back(client);
    loop_.post_flush(*this);
  }
}

// Without delay, since a client that is at its cap may connect again as soon as it has closed.
void Intake::on_turn() {
  constexpr std::size_t most_per_message = 1000;
  while (!released_.empty()) {
    const auto batch = std::span(released_).last(std::min(released_.size(), most_per_message));
    if (!send_message(worker_channel, ChannelMessage::Kind::closed, as_text<ClientKey>(batch))) {
      return;  // They go with the next.
    }
    released_.resize(released_.size() - batch.size());
  }
}

void Intake::finish(const std::function<void()>& then) {
  if (acceptors_.empty()) {
    then();
  }
  for (Acceptor& acceptor : acceptors_) {
    acceptor.finish(&acceptor == &acceptors_.back() ? then : [] {});
  }
}

}  // namespace gyre::node
