// The JSON of etcd's gateway, which is protobuf's: bytes are base64, a 64-bit number is a string,
// and a field that is zero or empty is left out. Nothing here does I/O.
#pragma once

#include <gyre/core/error.hpp>
#include <gyre/reflect/bytes.hpp>
#include <gyre/reflect/json.hpp>

#include "cluster/etcd.hpp"

namespace gyre::cluster::gateway {

class Number {
 public:
  std::int64_t value() const { return value_; }

  std::optional<std::string> save() const { return std::to_string(value_); }
  static Number load(const std::optional<std::string>& saved);

 private:
  std::int64_t value_ = 0;
};

struct Header {
  Number revision;
};

struct KeyValue {
  Bytes key;
  std::optional<Bytes> value;
  Number create_revision;
  Number mod_revision;
  Number lease;

  Entry to_entry() const;
};

struct RangeReply {
  Header header;
  std::vector<KeyValue> kvs;
  /// Of all keys in the range, whatever the limit and the filters.
  Number count;
};

struct TransactionReply {
  struct Response {
    std::optional<RangeReply> response_range;
  };

  bool succeeded = false;
  std::vector<Response> responses;
};

struct LeaseReply {
  Number ID;
  /// In seconds. It is 0 for a lease that is gone.
  Number TTL;
};

struct LoginReply {
  std::string token;
};

struct Event {
  enum class Type { PUT, DELETE };

  Type type = Type::PUT;
  KeyValue kv;
};

struct WatchReply {
  bool canceled = false;
  std::optional<std::string> cancel_reason;
  Number compact_revision;
  std::vector<Event> events;
};

/// One line of a call that streams.
template <class Reply>
struct Streamed {
  Reply result;
};

std::string list_request(std::string_view prefix);
/// Reads no key: only the header of its reply matters.
std::string revision_request(std::string_view prefix);
/// Counts the keys, and names one that was changed after that revision, if there is one.
std::string changes_request(std::string_view prefix, Revision after);
std::string watch_request(std::string_view prefix, Revision after);
std::string read_request(const std::set<std::string>& keys);
std::string transaction_request(const Transaction& transaction);
std::string grant_request(Duration time_to_live);
std::string lease_request(LeaseId lease);
std::string login_request(const std::string& user, const Secret& password);

/// Throws if the reply is a refusal, or is not etcd's. What another member would refuse too is a
/// client's fault, a login where none is needed is `unimplemented`, and the rest is `unavailable`.
void check_reply(int status, std::string_view text);

/// The same for the end of a watch.
void check_watch(const WatchReply& reply);

/// Only the first line counts.
void read_reply(const reflect::Type& type, void* reply, std::string_view text);

template <class Reply>
Reply read_reply(std::string_view text) {
  Reply reply{};
  read_reply(reflect::type_of<Reply>(), &reply, text);
  return reply;
}

}  // namespace gyre::cluster::gateway
