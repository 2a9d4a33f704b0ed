#include "cluster/etcd_messages.hpp"

#include <fmt/format.h>

#include <charconv>

#include "reflect/base64.hpp"
#include "reflect/wording.hpp"

namespace gyre::cluster::gateway {
namespace {

using reflect::encode_base64;

struct Login {
  std::string name;
  std::string password;
};

struct Fault {
  std::string message;
};

struct StreamFault {
  Fault error;
};

struct Refusal {
  std::string_view words;
  Code code;
  std::string_view advice = {};
};

// By their words, as etcd's own client tells them apart: one gRPC code covers a wrong password and
// a stale token, and a watch that is refused has no code at all.
constexpr Refusal refusals[] = {
    {"authentication failed", Code::unauthenticated, "; check the user and the password"},
    {"user name is empty", Code::unauthenticated, "; etcd needs a user and a password"},
    {"invalid auth token", Code::unauthenticated},
    {"revision of auth store is old", Code::unauthenticated},
    {"authentication is not enabled", Code::unimplemented},
    {"permission denied", Code::permission_denied, "; let the user read and write the prefix"},
    {"requested lease not found", Code::not_found},
    {"request is too large", Code::too_large},
    {"message larger than max", Code::too_large},
    {"too many operations", Code::too_large},
    {"too large lease TTL", Code::invalid_argument},
    {"duplicate key", Code::invalid_argument},
    {"key is not provided", Code::invalid_argument},
};

Error error_for(std::string_view message) {
  const std::string shown = reflect::excerpt(message, 200);
  for (const Refusal& refusal : refusals) {
    if (message.contains(refusal.words)) {
      return {refusal.code, shown + std::string(refusal.advice)};
    }
  }
  return {Code::unavailable, shown};
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

template <class T>
std::optional<T> try_reading(std::string_view text) {
  try {
    return from_json<T>(first_line(text));
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A key cannot be empty. As the end of a range, a zero byte stands for no end.
constexpr std::string_view zero_byte("\0", 1);

std::string first_key(std::string_view prefix) {
  return encode_base64(prefix.empty() ? zero_byte : prefix);
}

std::string range_of(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (end.empty()) {
    end = zero_byte;
  } else {
    ++end.back();
  }
  return fmt::format(R"("key":"{}","range_end":"{}")", first_key(prefix), encode_base64(end));
}

}  // namespace

Number Number::load(const std::optional<std::string>& saved) {
  const std::string text = saved.value_or("0");
  const char* end = text.data() + text.size();
  Number number;
  if (std::from_chars(text.data(), end, number.value_) != std::from_chars_result{end, {}}) {
    throw Error(Code::invalid_argument, "expected an integer");
  }
  return number;
}

Entry KeyValue::to_entry() const {
  return {value ? value->data : "", create_revision.value(), mod_revision.value(), lease.value()};
}

std::string list_request(std::string_view prefix) {
  return fmt::format("{{{}}}", range_of(prefix));
}

std::string revision_request(std::string_view prefix) {
  return fmt::format(R"({{"key":"{}","count_only":true}})", first_key(prefix));
}

std::string changes_request(std::string_view prefix, Revision after) {
  return fmt::format(R"({{{},"min_mod_revision":"{}","keys_only":true,"limit":"1"}})",
                     range_of(prefix), after + 1);
}

std::string watch_request(std::string_view prefix, Revision after) {
  return fmt::format(R"({{"create_request":{{{},"start_revision":"{}"}}}})", range_of(prefix),
                     after + 1);
}

std::string read_request(const std::set<std::string>& keys) {
  std::vector<std::string> reads;
  reads.reserve(keys.size());
  for (const std::string& key : keys) {
    reads.push_back(fmt::format(R"({{"request_range":{{"key":"{}"}}}})", encode_base64(key)));
  }
  return fmt::format(R"({{"success":[{}]}})", fmt::join(reads, ","));
}

std::string transaction_request(const Transaction& transaction) {
  std::vector<std::string> conditions;
  const auto require = [&](const auto& revisions, const char* target, const char* field) {
    for (const auto& [key, revision] : revisions) {
      conditions.push_back(fmt::format(R"({{"key":"{}","target":"{}","result":"EQUAL","{}":"{}"}})",
                                       encode_base64(key), target, field, revision));
    }
  };
  require(transaction.if_modified_at, "MOD", "mod_revision");
  require(transaction.if_created_at, "CREATE", "create_revision");

  std::vector<std::string> changes;
  changes.reserve(transaction.puts.size() + transaction.erasures.size());
  for (const Transaction::Put& put : transaction.puts) {
    changes.push_back(fmt::format(R"({{"request_put":{{"key":"{}","value":"{}","lease":"{}"}}}})",
                                  encode_base64(put.key), encode_base64(put.value), put.lease));
  }
  for (const std::string& key : transaction.erasures) {
    changes.push_back(
        fmt::format(R"({{"request_delete_range":{{"key":"{}"}}}})", encode_base64(key)));
  }
  return fmt::format(R"({{"compare":[{}],"success":[{}]}})", fmt::join(conditions, ","),
                     fmt::join(changes, ","));
}

std::string grant_request(Duration time_to_live) {
  return fmt::format(R"({{"TTL":"{}"}})",
                     std::chrono::ceil<std::chrono::seconds>(time_to_live).count());
}

std::string lease_request(LeaseId lease) {
  return fmt::format(R"({{"ID":"{}"}})", lease);
}

std::string login_request(const std::string& user, const Secret& password) {
  return to_json(Login{user, password.reveal()});
}

// Other text is not quoted, since whatever else has answered may repeat the request's password.
void check_reply(int status, std::string_view text) {
  // A stream that fails after its first line has sent its status already.
  if (status == 200 && (text.starts_with(R"({"header")") || text.starts_with(R"({"result")"))) {
    return;
  }
  if (const auto fault = try_reading<Fault>(text)) {
    throw error_for(fault->message);
  }
  if (const auto fault = try_reading<StreamFault>(text)) {
    throw error_for(fault->error.message);
  }
  if (status == 400 && text.contains("CommonName")) {
    throw Error(Code::unauthenticated,
                "with logins on, it refuses a client certificate that has a common name; use one "
                "whose subject has no CN");
  }
  throw Error(Code::unavailable,
              fmt::format("its reply, with status {}, is not that of etcd's JSON gateway", status));
}

void check_watch(const WatchReply& reply) {
  if (reply.compact_revision.value() != 0) {
    throw Error(Code::unavailable, "changes that a watch had yet to see have been compacted");
  }
  if (reply.canceled) {
    throw error_for(reply.cancel_reason.value_or("it has cancelled a watch"));
  }
}

void read_reply(const reflect::Type& type, void* reply, std::string_view text) {
  try {
    reflect::read_json(type, reply, first_line(text));
  } catch (const Error& error) {
    throw Error(Code::unavailable, "its reply is malformed: " + error.message());
  }
}

}  // namespace gyre::cluster::gateway
