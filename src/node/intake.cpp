#include "node/intake.hpp"

#include <cerrno>

#include "net/attend.hpp"
#include "net/sockets.hpp"
#include "node/memory_file.hpp"

namespace gyre::node {

Intake::Intake(Loop& loop, Worker& worker, Channel& channel, std::span<Descriptor> sockets,
               std::function<void()> on_change)
    : loop_(loop), worker_(worker), channel_(channel), on_change_(std::move(on_change)) {
  worker.connections().on_departure = std::bind_front(&Intake::send_off, this);
  const std::vector<Listener> listeners = worker.settings().listeners();
  auto socket = sockets.begin();
  for (std::size_t index = 0; index < listeners.size() && socket != sockets.end(); ++index) {
    const auto serve = [this, index](Descriptor accepted) {
      worker_.serve({index}, std::move(accepted));
      pace();
    };
    if (listeners[index].udp) {
      worker.serve({index}, std::move(*socket++));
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
    const unsigned worker_count = worker_.peers().table().worker_count;
    if (has_started_ &&
        worker_.connection_count() < worker_.settings().connections_per_worker(worker_count)) {
      acceptor.resume();
    } else {
      acceptor.pause();
    }
  }
  on_change_();
}

void Intake::take(ChannelMessage& connections) {
  const std::vector<Label> labels = from_text<Label>(connections.text);
  std::vector<Descriptor>& descriptors = connections.descriptors;
  received_ += labels.size();
  std::size_t next_file = labels.size();
  bool has_lost_some = false;
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const Label& label = labels[index];
    const std::size_t last = label.has_unread ? next_file++ : index;
    // The kernel has closed those that did not fit.
    if (last >= descriptors.size()) {
      has_lost_some = true;
      release(label.client);
      continue;
    }
    if (label.client != uncounted) {
      clients_[descriptors[index].number()] = label.client;
    }
    const std::string unread = label.has_unread ? read_memory_file(descriptors[last]) : "";
    worker_.serve({label.listener, label.has_moved, unread}, std::move(descriptors[index]));
  }
  if (!std::exchange(is_out_of_descriptors_, has_lost_some) && has_lost_some) {
    net::log_accept_failure(EMFILE);
  }
  pace();
}

// By way of the master, which counts connections, and in a file, which the master does not read.
void Intake::send_off(net::Connections::Departure departure) {
  const auto counted = clients_.find(departure.socket.number());
  const Label label{.client = counted != clients_.end() ? counted->second : uncounted,
                    .listener = static_cast<std::uint8_t>(departure.listener),
                    .has_moved = true,
                    .has_unread = !departure.unread.empty(),
                    .is_directed = departure.slot.has_value(),
                    .slot = departure.slot.value_or(0)};
  ChannelMessage message{ChannelMessage::Kind::departure, std::string(as_text<Label>({&label, 1}))};
  message.descriptors.push_back(std::move(departure.socket));
  try {
    if (label.has_unread) {
      message.descriptors.push_back(write_memory_file(departure.unread));
    }
    channel_.send(std::move(message));
  } catch (const Error& error) {
    net::log_connection_failure(error);
  }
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
    channel_.send({ChannelMessage::Kind::closed, std::string(as_text<ClientKey>(batch))});
    released_.resize(released_.size() - batch.size());
  }
}

void Intake::finish(const std::function<void()>& then) {
  if (std::exchange(has_finished_, true) || acceptors_.empty()) {
    then();
    return;
  }
  for (Acceptor& acceptor : acceptors_) {
    acceptor.finish(&acceptor == &acceptors_.back() ? then : [] {});
  }
}

}  // namespace gyre::node
