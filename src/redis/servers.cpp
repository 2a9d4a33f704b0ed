#include "redis/servers.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "redis/command_traits.hpp"
#include "reflect/wording.hpp"

namespace gyre::redis {
namespace {

constexpr std::size_t slot_count = 16'384;
constexpr Duration pause_between_maps{100};

// A node that does not know its own address leaves it out, for the one by which it was reached.
std::string endpoint_of(std::string_view host, std::string_view port, std::string_view asked) {
  return join_endpoint(host.empty() || host == "?" ? asked.substr(0, asked.rfind(':')) : host,
                       port);
}

}  // namespace

Servers::Servers(Loop& loop, Dialer& dialer)
    : loop_(loop), dialer_(dialer), pool_size_(dialer.options().pool_size), work_(loop) {
  const Duration timeout = dialer.options().timeout;
  if (dialer.layout() == Dialer::Layout::cluster) {
    by_slot_.resize(slot_count);
  } else {
    master_ = std::make_shared<Server>(loop, [this] { return dial_any(); }, timeout, timeout);
    master_->resize_pool(pool_size_);
  }
}

Servers::~Servers() = default;

// In a cluster, a command does not wait for a node that is down, but is routed again.
const std::shared_ptr<Server>& Servers::server_at(const std::string& endpoint) {
  std::shared_ptr<Server>& server = by_endpoint_[endpoint];
  if (!server) {
    server = std::make_shared<Server>(
        loop_, [&dialer = dialer_, endpoint] { return dialer.dial(endpoint); },
        dialer_.options().timeout, Duration::zero());
    server->resize_pool(pool_size_);
  }
  return server;
}

// Those of the URL, and those that have been learned since, in turn.
std::string Servers::next_endpoint() {
  std::set<std::string> all(dialer_.endpoints().begin(), dialer_.endpoints().end());
  for (const auto& [endpoint, server] : by_endpoint_) {
    all.insert(endpoint);
  }
  return *std::next(all.begin(), static_cast<std::ptrdiff_t>(turn_++ % all.size()));
}

const std::shared_ptr<Server>& Servers::server_for(const Command& command) {
  if (master_) {
    return master_;
  }
  if (const std::shared_ptr<Server>* owner = by_slot_[slot_of(command).value_or(0)]) {
    return *owner;
  }
  doubt();
  return server_at(next_endpoint());
}

std::shared_ptr<Server> Servers::redirect(const Server& from, std::string_view error) {
  const bool has_moved = reflect::take_until(error, ' ') == "MOVED";
  const std::string_view number = reflect::take_until(error, ' ');
  std::size_t slot = slot_count;
  std::from_chars(number.begin(), number.end(), slot);
  const std::size_t colon = error.rfind(':');
  if (master_ || slot >= slot_count || colon == std::string_view::npos) {
    throw gyre::Error(Code::internal,
                      master_ ? R"(the server is in a cluster; start the url with "redis+cluster")"
                              : "Redis sent a malformed redirection");
  }
  const auto asked =
      std::ranges::find(by_endpoint_, &from, [](const auto& entry) { return entry.second.get(); });
  const std::shared_ptr<Server>& target = server_at(
      endpoint_of(error.substr(0, colon), error.substr(colon + 1),
                  asked != by_endpoint_.end() ? asked->first : dialer_.endpoints().front()));
  if (has_moved) {
    by_slot_[slot] = &target;
    doubt();
  }
  return target;
}

void Servers::doubt() {
  if (!master_ && !std::exchange(is_map_in_doubt_, true) && work_.size() == 0) {
    work_.adopt(refresh_map());
  }
}

Step<> Servers::refresh_map() {
  while (std::exchange(is_map_in_doubt_, false)) {
    try {
      const std::string endpoint = next_endpoint();
      ValuePipe pipe = pipe_on(co_await dialer_.dial(endpoint));
      take_map(co_await dialer_.ask(pipe, to_request({"CLUSTER", "SLOTS"})), endpoint);
    } catch (const gyre::Error&) {
      // Ignored: a command that goes astray has another node asked.
    }
    co_await sleep(pause_between_maps);
  }
}

// Each range is its first slot, its last, and then its nodes from the master on: host and port.
void Servers::take_map(const Value& ranges, const std::string& asked) {
  for (const Value& range : ranges.items) {
    if (range.items.size() < 3 || range.items[2].items.size() < 2) {
      continue;
    }
    const std::vector<Value>& node = range.items[2].items;
    const std::shared_ptr<Server>& owner =
        server_at(endpoint_of(node[0].text, std::to_string(node[1].integer), asked));
    for (auto slot = static_cast<std::size_t>(range.items[0].integer);
         slot <= static_cast<std::size_t>(range.items[1].integer) && slot < slot_count; ++slot) {
      by_slot_[slot] = &owner;
    }
  }
  const std::set owners(by_slot_.begin(), by_slot_.end());
  std::erase_if(by_endpoint_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && !owners.contains(&entry.second);
  });
}

Step<net::Socket> Servers::dial_any() {
  if (dialer_.layout() == Dialer::Layout::sentinel && !sentinels_) {
    sentinels_.emplace(
        loop_, [this] { return dialer_.dial_sentinel(); }, dialer_.options().timeout);
    work_.adopt(follow_sentinels());
  }
  return master_ ? dialer_.dial_master() : dialer_.dial(next_endpoint());
}

// A master that has been replaced takes writes, and loses them, until a Sentinel gets round to it.
Step<> Servers::follow_sentinels() {
  while (true) {
    try {
      const Subscription changes = co_await sentinels_->subscribe({"+switch-master"}, false);
      while (true) {
        const Message change = co_await changes.next();
        if (change.payload.starts_with(dialer_.master_name() + " ")) {
          master_->retire();
        }
      }
    } catch (const gyre::Error&) {
      // Ignored: without them, a change shows when the old master closes or refuses.
    }
    co_await sleep(dialer_.options().timeout);
  }
}

void Servers::resize_pools(std::size_t size) {
  pool_size_ = size;
  if (master_) {
    master_->resize_pool(size);
  }
  for (const auto& [endpoint, server] : by_endpoint_) {
    server->resize_pool(size);
  }
}

}  // namespace gyre::redis
