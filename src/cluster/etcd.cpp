#include "cluster/etcd.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <gyre/core/combine.hpp>

#include "cluster/etcd_member.hpp"
#include "http/location.hpp"

namespace gyre::cluster {
namespace {

constexpr Duration longest_call{5000};

// The URL is named by its place, since a faulty one may hold a password.
std::string origin_of(const EtcdOptions& options, std::size_t index) {
  const auto fault = [index](std::string_view problem) {
    return Error(Code::invalid_argument, fmt::format("etcd's url {} {}", index + 1, problem));
  };
  const std::optional<net::Url> url = net::Url::parse(options.urls[index]);
  if (url && (!url->user.empty() || url->password)) {
    throw fault("holds a login; give the user and the password as settings of their own");
  }
  const auto location = url ? http::Location::from(*url) : std::nullopt;
  if (!location || !url->scheme.starts_with("http") || location->target != "/") {
    throw fault(R"(is not like "http://10.0.0.1:2379": http or https, one host, and no path)");
  }
  if (!location->is_tls() && (options.tls.ca || options.tls.identity)) {
    throw fault(R"(has to start with "https", since tls is set)");
  }
  return location->origin;
}

// It may be the fault of one member alone, so the others are still tried.
bool is_about_certificate(std::string_view cause) {
  return cause.contains("TLS failed") && cause.contains("certificate");
}

Etcd::Lease lease_from(const gateway::LeaseReply& reply, TimePoint sent_at) {
  // It is etcd's own limit, and keeps the sum with a time from overflowing.
  constexpr std::int64_t most_seconds = 9'000'000'000;
  const std::chrono::seconds time(std::clamp<std::int64_t>(reply.TTL.value(), 0, most_seconds));
  return {reply.ID.value(), time, sent_at};
}

}  // namespace

Etcd::Etcd(const EtcdOptions& options) {
  if (options.urls.empty()) {
    throw Error(Code::invalid_argument, R"(etcd needs a url, such as "http://10.0.0.1:2379")");
  }
  if (options.user.has_value() != options.password.has_value()) {
    throw Error(Code::invalid_argument, "give etcd both a user and a password, or neither");
  }
  const gateway::Access access(options);
  for (std::size_t index = 0; index < options.urls.size(); ++index) {
    members_.push_back(std::make_unique<gateway::Member>(origin_of(options, index), access));
  }
}

Etcd::~Etcd() = default;

// Of several calls that fail on one member, only the first moves on.
void Etcd::leave(const gateway::Member& member) {
  if (members_[present_].get() == &member) {
    present_ = (present_ + 1) % members_.size();
  }
}

template <class T>
Step<T> Etcd::on_any_member(std::function<Step<T>(gateway::Member&)> attempt) {
  const TimePoint deadline = Clock::now() + longest_call;
  const std::size_t first = present_;
  std::vector<std::string> causes;
  while (causes.size() < members_.size() && Clock::now() < deadline) {
    gateway::Member& member = *members_[(first + causes.size()) % members_.size()];
    try {
      const auto time_left = std::chrono::ceil<Duration>(deadline - Clock::now());
      co_return co_await timeout(time_left, attempt(member));
    } catch (const Error& error) {
      if (Context::current().is_cancelled()) {
        throw;
      }
      if (is_client_fault(error.code())) {
        throw member.attribute(error);
      }
      causes.push_back(member.attribute(error).message());
      leave(member);
    }
  }
  const bool is_lasting = std::ranges::all_of(causes, is_about_certificate);
  throw Error(is_lasting ? Code::unauthenticated : Code::unavailable,
              fmt::format("{}", fmt::join(causes, "; ")));
}

template <class Reply>
Step<Reply> Etcd::call(std::string path, std::string body) {
  co_return co_await on_any_member<Reply>([&](gateway::Member& member) -> Step<Reply> {
    co_return gateway::read_reply<Reply>((co_await member.call(path, body)).text);
  });
}

Step<Listing> Etcd::list(std::string prefix) {
  const auto reply = co_await call<gateway::RangeReply>("kv/range", gateway::list_request(prefix));
  Listing listing{.revision = reply.header.revision.value()};
  for (const gateway::KeyValue& pair : reply.kvs) {
    listing.entries.emplace(pair.key.data.substr(prefix.size()), pair.to_entry());
  }
  co_return listing;
}

Step<bool> Etcd::commit(Transaction transaction) {
  const std::string request = gateway::transaction_request(transaction);
  co_return (co_await call<gateway::TransactionReply>("kv/txn", request)).succeeded;
}

Step<Entries> Etcd::read(std::set<std::string> keys) {
  const auto reply =
      co_await call<gateway::TransactionReply>("kv/txn", gateway::read_request(keys));
  Entries entries;
  for (const auto& [range] : reply.responses) {
    if (range && !range->kvs.empty()) {
      entries.emplace(range->kvs.front().key.data, range->kvs.front().to_entry());
    }
  }
  co_return entries;
}

Step<Etcd::Lease> Etcd::grant(Duration time_to_live) {
  co_return co_await on_any_member<Lease>([&](gateway::Member& member) -> Step<Lease> {
    const auto answer = co_await member.call("lease/grant", gateway::grant_request(time_to_live));
    co_return lease_from(gateway::read_reply<gateway::LeaseReply>(answer.text), answer.sent_at);
  });
}

Step<std::optional<Etcd::Lease>> Etcd::renew(LeaseId lease) {
  const Lease renewed = co_await on_any_member<Lease>([&](gateway::Member& member) -> Step<Lease> {
    const auto answer = co_await member.call("lease/keepalive", gateway::lease_request(lease));
    const auto reply = gateway::read_reply<gateway::Streamed<gateway::LeaseReply>>(answer.text);
    co_return lease_from(reply.result, answer.sent_at);
  });
  co_return renewed.time_to_live > Duration::zero() ? std::optional(renewed) : std::nullopt;
}

Step<> Etcd::revoke(LeaseId lease) {
  try {
    co_await call<gateway::LeaseReply>("lease/revoke", gateway::lease_request(lease));
  } catch (const Error& error) {
    if (error.code() != Code::not_found) {
      throw;
    }
  }
}

Step<gateway::Watch> Etcd::watch(std::string_view prefix, Revision after) {
  return on_any_member<gateway::Watch>(
      [request = gateway::watch_request(prefix, after)](gateway::Member& member) {
        return member.watch(request);
      });
}

}  // namespace gyre::cluster
