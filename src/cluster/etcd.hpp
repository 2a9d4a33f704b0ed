// A client of etcd's v3 API, by its JSON gateway. A call goes on to the next member when one fails,
// or has no leader. Keys and values are any bytes.
//
// A failure that trying again cannot mend, such as a wrong password, is `unauthenticated` or
// `permission_denied`. Every call ends within a few seconds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/reflect/secret.hpp>

namespace gyre::cluster {

using Revision = std::int64_t;
using LeaseId = std::int64_t;

struct EtcdOptions {
  std::vector<std::string> urls;
  std::optional<std::string> user = {};
  std::optional<Secret> password = {};
  net::TlsClientOptions tls = {};
};

struct Entry {
  std::string value;
  Revision created = 0;
  Revision modified = 0;
  LeaseId lease = 0;

  bool operator==(const Entry&) const = default;
};

/// By key, less the prefix that was asked for.
using Entries = std::map<std::string, Entry>;

struct Listing {
  Entries entries;
  Revision revision = 0;
};

/// Its changes are made together, and only if all of its conditions hold.
struct Transaction {
  struct Put {
    std::string key;
    std::string value;
    LeaseId lease = 0;
  };

  /// The revisions at which these keys were last changed, and made. 0 says that a key is absent.
  std::map<std::string, Revision> if_modified_at = {};
  std::map<std::string, Revision> if_created_at = {};
  std::vector<Put> puts = {};
  std::vector<std::string> erasures = {};
};

namespace gateway {
class Member;
class Watch;
}  // namespace gateway

class Etcd {
 public:
  struct Lease {
    LeaseId id = 0;
    /// As etcd answered, which may be more than was asked for.
    Duration time_to_live{};
    /// When the request that was answered set out.
    TimePoint sent_at;
  };

  /// Connects to nothing yet. Throws if the options are at fault.
  explicit Etcd(const EtcdOptions& options);
  Etcd(const Etcd&) = delete;
  Etcd& operator=(const Etcd&) = delete;
  ~Etcd();

  Step<Listing> list(std::string prefix);
  /// False if a condition did not hold. It may have been sent twice, or have happened though it
  /// throws, so it has to be one that bears repeating.
  Step<bool> commit(Transaction transaction);
  /// Those of the keys that exist, by whole key, at one revision.
  Step<Entries> read(std::set<std::string> keys);

  /// The time is rounded up to whole seconds.
  Step<Lease> grant(Duration time_to_live);
  /// Nothing if the lease is gone.
  Step<std::optional<Lease>> renew(LeaseId lease);
  /// Erases its keys too. One that is gone already is no failure.
  Step<> revoke(LeaseId lease);

  /// The changes under `prefix` after that revision. It must not outlive this.
  Step<gateway::Watch> watch(std::string_view prefix, Revision after);
  /// Later calls start with another member.
  void leave(const gateway::Member& member);

 private:
  template <class T>
  Step<T> on_any_member(std::function<Step<T>(gateway::Member&)> attempt);
  template <class Reply>
  Step<Reply> call(std::string path, std::string body);

  std::vector<std::unique_ptr<gateway::Member>> members_;
  std::size_t present_ = 0;
};

}  // namespace gyre::cluster
