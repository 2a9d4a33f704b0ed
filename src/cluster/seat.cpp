#include "cluster/seat.hpp"

#include <fmt/core.h>

#include <gyre/observe/log.hpp>

#include "http/syntax.hpp"
#include "reflect/wording.hpp"

namespace gyre::cluster {
namespace {

constexpr std::string_view services_prefix = "/gyre/services/";

Etcd make_client(const node::ClusterSettings& settings) {
  EtcdOptions options{{}, settings.etcd_user, settings.etcd_password, settings.etcd_tls};
  for (std::string_view rest = *settings.etcd; !rest.empty();) {
    if (const std::string_view url = http::trim(reflect::take_until(rest, ',')); !url.empty()) {
      options.urls.emplace_back(url);
    }
  }
  try {
    return Etcd(options);
  } catch (const Error& error) {
    throw Error(error.code(), "cluster.etcd: " + error.message());
  }
}

}  // namespace

Seat::Seat(Loop& loop, const node::ClusterSettings& settings, std::function<void()> on_change)
    : loop_(loop),
      prefix_(fmt::format("/gyre/clusters/{}/", settings.name)),
      time_to_live_(settings.lease),
      on_change_(std::move(on_change)),
      etcd_(make_client(settings)) {}

void Seat::watch() {
  cluster_.emplace(loop_, etcd_, prefix_, [this] { read_cluster(); });
  services_.emplace(loop_, etcd_, std::string(services_prefix), [this] { read_services(); });
}

void Seat::take(LeaseId inherited) {
  registration_.emplace(
      loop_, etcd_, time_to_live_, inherited,
      Registration::Hooks{[this] { announce(); }, std::bind_front(&Seat::keys_under, this)});
}

Step<> Seat::withdraw() {
  if (registration_) {
    co_await registration_->withdraw();
  }
}

std::string Seat::own_key() const {
  return key(fmt::format("{}{:x}", nodes_folder, lease()));
}

Registration::Keys Seat::keys_under(LeaseId lease) const {
  Registration::Keys keys{{key(fmt::format("{}{:x}", nodes_folder, lease)), to_text(record)}};
  for (const auto& [name, address] : offers) {
    keys[fmt::format("{}{}/{:x}", services_prefix, name, lease)] = address;
  }
  return keys;
}

void Seat::publish() {
  if (registration_) {
    registration_->refresh();
  }
}

NodeId Seat::self() const {
  for (const auto& [id, member] : roster_.members) {
    if (member.lease == lease() && lease() != 0) {
      return id;
    }
  }
  return 0;
}

void Seat::read_cluster() {
  const Roster before = std::exchange(roster_, Roster::read(cluster_->entries()));
  if (roster_.fault && roster_.fault != before.fault) {
    log::error("the cluster's records are damaged", {{"error", *roster_.fault}});
  }
  announce();
  if (self() != 0) {
    seen_under_ = lease();
  } else if (lease() != 0 && std::exchange(seen_under_, 0) == lease()) {
    registration_->start_over();
  }
}

void Seat::read_services() {
  listed_.clear();
  for (const auto& [key, entry] : services_->entries()) {
    if (net::HostAndPort::parse(entry.value)) {
      listed_[key.substr(0, key.find('/'))].push_back(entry.value);
    }
  }
  announce();
}

void Seat::announce() {
  on_change_();
  waiters_.wake_all();
}

Step<> Seat::until(std::function<bool()> condition) {
  while (!condition()) {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

}  // namespace gyre::cluster
