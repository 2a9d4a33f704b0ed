// Counts connections by where they come from.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>

#include <gyre/net/address.hpp>

namespace gyre::node {

/// An IPv4 address, or the first half of an IPv6 one, since one host often has all of a /64.
using ClientKey = std::uint64_t;

inline constexpr ClientKey uncounted = 0;

inline ClientKey client_key(const net::Address& address) {
  const std::string_view bytes = address.ip_bytes().substr(0, sizeof(ClientKey));
  if (bytes.empty()) {
    return uncounted;
  }
  // All ones is multicast, which is nobody's address. It keeps IPv4 apart, and ::1 from being 0.
  ClientKey key = 0;
  std::memcpy(reinterpret_cast<char*>(&key) + sizeof key - bytes.size(), bytes.data(),
              bytes.size());
  return bytes.size() < sizeof key || key == 0 ? key | 0xffff : key;
}

class ClientCounts {
 public:
  void add(ClientKey key) {
    if (key != uncounted) {
      ++counts_[key];
    }
  }

  void remove(ClientKey key) {
    if (const auto found = counts_.find(key); found != counts_.end() && --found->second == 0) {
      counts_.erase(found);
    }
  }

  unsigned of(ClientKey key) const {
    const auto found = counts_.find(key);
    return found != counts_.end() ? found->second : 0;
  }

  std::map<ClientKey, unsigned> save() const { return counts_; }
  static ClientCounts load(std::map<ClientKey, unsigned> saved) {
    ClientCounts loaded;
    loaded.counts_ = std::move(saved);
    return loaded;
  }

 private:
  std::map<ClientKey, unsigned> counts_;
};

}  // namespace gyre::node
