// One Session type, across the versions of its code, and its living Sessions.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <array>
#include <string>

#include "app/call.hpp"
#include "app/key_hash.hpp"
#include "observe/registry.hpp"

namespace gyre {

class SessionHost;
struct SessionDefinition;

class SessionKind {
 public:
  /// How the name of a type begins if each node has Sessions of its own.
  static constexpr std::string_view of_node = "gyre::builtin::node-";

  SessionKind(SessionHost& host, std::string_view name);
  SessionKind(const SessionKind&) = delete;
  SessionKind& operator=(const SessionKind&) = delete;
  ~SessionKind();

  SessionHost& host() const { return host_; }
  const std::string& name() const { return name_; }

  /// Null if the present version does not host the type. Its options then stay as they were.
  const SessionDefinition* definition() const { return definition_; }
  const SessionOptions& options() const { return options_; }
  Duration idle() const { return options_.idle.value_or(forever); }
  /// That of the nodes which host it. Nothing if each node has Sessions of its own.
  std::optional<Role> role() const {
    return is_of_node_ ? std::nullopt : std::optional(options_.role);
  }
  /// For a type that has come from a node with later code, and is not defined here yet.
  void assume_role(Role role) { options_.role = role; }
  void define(const SessionDefinition* definition);

  Session* find(std::string_view key, Slot slot);
  Session& add(std::string_view key, Slot slot);
  void remove(Session& session);
  void drop(Bucket bucket);

  /// `visit` must not add or remove a Session.
  template <class Visit>
  void for_each_in(Bucket bucket, Visit visit) {
    for (Session* session : tables_[bucket]) {
      visit(*session);
    }
  }

  /// Of the Sessions that have state.
  std::size_t count = 0;
  /// Of the calls that are waiting or running.
  std::size_t job_count = 0;
  metrics::Series calls;
  metrics::Series refusals;

 private:
  struct Hash : KeyHash {
    using KeyHash::operator();
    std::size_t operator()(const Session* session) const;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(std::string_view key, const Session* session) const;
    bool operator()(const Session* left, const Session* right) const { return left == right; }
  };
  using Table = boost::unordered_flat_set<Session*, Hash, Equal>;

  SessionHost& host_;
  std::string name_;
  bool is_of_node_ = name_.starts_with(of_node);
  const SessionDefinition* definition_ = nullptr;
  SessionOptions options_;
  // A table for each bucket, so that growing, sweeping or moving one never holds up the loop for
  // long.
  std::array<Table, bucket_count> tables_;
};

}  // namespace gyre
