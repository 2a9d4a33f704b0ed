#include <ares.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include <gyre/core/loop.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/core/watch.hpp>
#include <gyre/net/dns.hpp>

#include "net/hosts.hpp"

namespace gyre::net {
namespace {

constexpr std::size_t most_names = 10'000;
constexpr std::size_t longest_name = 254;
constexpr std::chrono::seconds longest_ttl = std::chrono::hours(1);

// c-ares 1.18 ignores resolv.conf's timeout, and its own default is 5 seconds and 4 tries.
constexpr int first_timeout_ms = 1000;
constexpr int tries = 3;

struct Lookup {
  bool is_done = false;
  std::vector<Address> addresses;
  std::string failure;
  TimePoint expiry = never;
  WaitQueue waiters;
};

class Resolver final : private Timer, private Task {
 public:
  explicit Resolver(Loop& loop) : loop_(loop) {
    ares_options options{.timeout = first_timeout_ms, .tries = tries};
    options.sock_state_cb = on_socket_state;
    options.sock_state_cb_data = this;
    const int status = ares_init_options(
        &channel_, &options, ARES_OPT_SOCK_STATE_CB | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES);
    if (status != ARES_SUCCESS) {
      throw Error(Code::unavailable, fmt::format("cannot set up DNS: {}", ares_strerror(status)));
    }
  }
  ~Resolver() override { ares_destroy(channel_); }

  void set_servers(const std::string& list) {
    if (ares_set_servers_ports_csv(channel_, list.c_str()) != ARES_SUCCESS) {
      throw Error(Code::internal, "name servers are IP addresses, set while no look-up is running");
    }
    lookups_.clear();
  }

  std::shared_ptr<Lookup> find(const std::string& host) {
    const auto found = lookups_.find(host);
    if (found != lookups_.end() && found->second->expiry > loop_.now()) {
      return found->second;
    }
    make_room();
    auto lookup = lookups_[host] = std::make_shared<Lookup>();
    const ares_addrinfo_hints hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(channel_, host.c_str(), nullptr, &hints, on_answer, lookup.get());
    set_timer();
    return lookup;
  }

 private:
  // c-ares closes its own descriptor whenever it likes, so the loop is given a copy.
  struct Socket {
    std::optional<Watch> watch;
    bool wants_write = false;
  };

  void make_room() {
    if (lookups_.size() >= most_names) {
      std::erase_if(lookups_, [](const auto& entry) { return entry.second->is_done; });
    }
    if (lookups_.size() >= most_names) {
      throw Error(Code::overloaded, fmt::format("{} DNS look-ups are running", most_names));
    }
  }

  static void on_answer(void* data, int status, int /*timeouts*/, ares_addrinfo* answer) {
    Lookup& lookup = *static_cast<Lookup*>(data);
    std::chrono::seconds ttl = status == ARES_SUCCESS ? longest_ttl : std::chrono::seconds(0);
    if (answer != nullptr) {
      for (const ares_addrinfo_node* node = answer->nodes; node != nullptr; node = node->ai_next) {
        lookup.addresses.emplace_back(node->ai_addr, node->ai_addrlen);
        ttl = std::min(ttl, std::chrono::seconds(node->ai_ttl));
      }
      for (const ares_addrinfo_cname* alias = answer->cnames; alias != nullptr;
           alias = alias->next) {
        ttl = std::min(ttl, std::chrono::seconds(alias->ttl));
      }
      ares_freeaddrinfo(answer);
    }
    lookup.failure = ares_strerror(status == ARES_SUCCESS ? ARES_ENODATA : status);
    lookup.expiry = ttl.count() > 0 ? Clock::now() + ttl : TimePoint();
    lookup.is_done = true;
    lookup.waiters.wake_all();
  }

  static void on_socket_state(void* data, int number, int wants_read, int wants_write) {
    Resolver& self = *static_cast<Resolver*>(data);
    if (wants_read == 0 && wants_write == 0) {
      // Its handler may be what is running.
      self.closed_.push_back(self.sockets_.extract(number));
      self.loop_.post(self);
      return;
    }
    Socket& socket = self.sockets_[number];
    socket.wants_write = wants_write != 0;
    if (!socket.watch) {
      // Without a copy, the query ends at its timeout.
      if (Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, 0)); copy) {
        socket.watch.emplace(self.loop_, std::move(copy), [&self, number](Readiness readiness) {
          self.process(number, readiness);
        });
      }
    }
    expect(socket);
  }

  static void expect(Socket& socket) {
    if (socket.watch) {
      socket.watch->expect(Readiness::readable);
      if (socket.wants_write) {
        socket.watch->expect(Readiness::writable);
      }
    }
  }

  void process(int number, Readiness readiness) {
    const bool is_read = readiness == Readiness::readable;
    ares_process_fd(channel_, is_read ? number : ARES_SOCKET_BAD,
                    is_read ? ARES_SOCKET_BAD : number);
    if (const auto found = sockets_.find(number); found != sockets_.end()) {
      expect(found->second);
    }
    set_timer();
  }

  void set_timer() {
    timeval space{};
    const timeval* wait = ares_timeout(channel_, nullptr, &space);
    loop_.set_timer(*this, wait != nullptr
                               ? Duration((wait->tv_sec * 1000) + (wait->tv_usec / 1000) + 1)
                               : forever);
  }

  void on_timer() override { process(ARES_SOCKET_BAD, Readiness::readable); }
  void on_turn() override { closed_.clear(); }

  Loop& loop_;
  ares_channel channel_ = nullptr;
  std::map<int, Socket> sockets_;
  std::vector<std::map<int, Socket>::node_type> closed_;
  /// One that is running stays here until c-ares has answered it.
  std::map<std::string, std::shared_ptr<Lookup>> lookups_;
};

}  // namespace

Step<std::vector<Address>> resolve(std::string host, std::uint16_t port) {
  if (const auto literal = Address::from_ip(host, port)) {
    co_return std::vector{*literal};
  }
  if (host.empty() || host.size() > longest_name ||
      std::ranges::any_of(host, [](char byte) { return byte <= ' ' || byte > '~'; })) {
    throw Error(Code::unavailable, "a host name has 1 to 254 printable ASCII characters");
  }
  Loop& loop = Context::current().loop();
  if (const auto& known = loop.service<Hosts>().addresses; known.contains(host)) {
    co_return std::vector{known.at(host)};
  }
  const std::shared_ptr<Lookup> lookup = loop.service<Resolver>().find(host);
  if (!lookup->is_done) {
    WaitQueue::Place place(lookup->waiters);
    co_await place;
  }
  if (lookup->addresses.empty()) {
    throw Error(Code::unavailable, fmt::format("cannot look up {}: {}", host, lookup->failure));
  }
  std::vector<Address> addresses;
  for (const Address& address : lookup->addresses) {
    addresses.push_back(address.with_port(port));
  }
  co_return addresses;
}

void set_name_servers(Loop& loop, const std::vector<Address>& servers) {
  std::string list;
  for (const Address& server : servers) {
    list += (list.empty() ? "" : ",") + server.to_string();
  }
  loop.service<Resolver>().set_servers(list);
}

}  // namespace gyre::net
