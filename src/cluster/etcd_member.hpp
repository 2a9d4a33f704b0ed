// The JSON gateway of one member of etcd: calls and watches, each with the login that it needs.
#pragma once

#include <gyre/core/semaphore.hpp>
#include <gyre/http/client.hpp>

#include "cluster/etcd_messages.hpp"

namespace gyre::cluster::gateway {

/// For how long a member may be silent when it owes an answer.
inline constexpr Duration patience{1000};
/// Of a reply, and of one line of a watch.
inline constexpr std::size_t longest_reply = std::size_t{16} << 20;

/// What all members share.
struct Access {
  explicit Access(const EtcdOptions& options);

  http::Client calls;
  /// It bears any silence.
  http::Client watches;
  /// The request, if there is a user.
  std::optional<Secret> login;
};

class Watch {
 public:
  Watch(Member& member, http::Download download)
      : member_(&member), download_(std::move(download)) {}

  Member& member() const { return *member_; }

  /// The events of one or more whole revisions, or nothing after a silence of `limit`. Throws once
  /// the watch has ended.
  Step<std::optional<std::vector<Event>>> next(Duration limit);

 private:
  Step<std::optional<std::string>> read_line(Duration limit);

  Member* member_;
  http::Download download_;
  std::string unread_;
};

class Member {
 public:
  struct Answer {
    std::string text;
    TimePoint sent_at;
  };

  Member(std::string origin, Access access)
      : origin_(std::move(origin)), access_(std::move(access)) {}

  /// Both throw as `check_reply` does, and `unavailable` if no reply comes.
  Step<Answer> call(std::string path, std::string body);
  Step<Watch> watch(std::string body);

  /// The same error, saying which member it comes from.
  Error attribute(const Error& error) const;

 private:
  template <class T>
  Step<T> with_login(std::function<Step<T>(std::string token)> attempt);
  Step<std::string> log_in();
  Step<Answer> post(std::string path, std::string body, std::string token);
  Step<Watch> open(std::string body, std::string token);
  http::ClientRequest request_for(const std::string& path, std::string body,
                                  std::string token) const;

  std::string origin_;
  Access access_;
  /// Nothing if a login is due, and empty if etcd has said that it needs none.
  std::optional<std::string> token_;
  Mutex logging_in_;
};

}  // namespace gyre::cluster::gateway
