#include "cluster/etcd_member.hpp"

#include <fmt/core.h>

#include <gyre/core/combine.hpp>
#include <gyre/http/client_options.hpp>

namespace gyre::cluster::gateway {
namespace {

http::Client make_client(const net::TlsClientOptions& tls, Duration silence) {
  // With a connection to each request, giving up on one disturbs no other.
  return http::Client({.connect_timeout = patience,
                       .timeout = silence,
                       .max_body = {longest_reply},
                       .max_redirects = 0,
                       .compression = false,
                       .protocol = http::ClientProtocol::http1,
                       .pool_size = 4096,
                       .tls = tls});
}

// Whatever keeps a reply from coming, another member may do better.
template <class T>
Step<T> over_network(Step<T> step) {
  try {
    co_return co_await std::move(step);
  } catch (const Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    std::string_view cause = error.message();
    // The client starts with the URL, which `attribute` adds to every error.
    if (cause.starts_with("POST ") && cause.contains(": ")) {
      cause.remove_prefix(cause.find(": ") + 2);
    }
    throw Error(Code::unavailable, std::string(cause));
  }
}

}  // namespace

Access::Access(const EtcdOptions& options)
    : calls(make_client(options.tls, patience)), watches(make_client(options.tls, forever)) {
  if (options.user) {
    login.emplace(login_request(*options.user, *options.password));
  }
}

Step<std::optional<std::string>> Watch::read_line(Duration limit) {
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    if (unread_.size() > longest_reply) {
      throw Error(Code::unavailable,
                  fmt::format("a watch has sent over {} bytes in one line", longest_reply));
    }
    std::string piece;
    try {
      piece = co_await timeout(limit, over_network(download_.read()));
    } catch (const Error& error) {
      if (error.code() != Code::deadline_exceeded || Context::current().is_cancelled()) {
        throw;
      }
      co_return std::nullopt;
    }
    if (piece.empty() && unread_.empty()) {
      throw Error(Code::unavailable, "it has ended a watch");
    }
    // A refusal may end without a newline.
    const std::size_t searched = unread_.size();
    unread_ += piece.empty() ? "\n" : piece;
    end = unread_.find('\n', searched);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  co_return line;
}

Step<std::optional<std::vector<Event>>> Watch::next(Duration limit) {
  const std::optional<std::string> line = co_await read_line(limit);
  if (!line) {
    co_return std::nullopt;
  }
  check_reply(download_.status, *line);
  WatchReply reply = read_reply<Streamed<WatchReply>>(*line).result;
  check_watch(reply);
  co_return std::move(reply.events);
}

Error Member::attribute(const Error& error) const {
  return {error.code(), fmt::format("etcd at {}: {}", origin_, error.message())};
}

http::ClientRequest Member::request_for(const std::string& path, std::string body,
                                        std::string token) const {
  // A member that has no leader then refuses calls and ends watches, where it would wait.
  http::ClientRequest request{.method = "POST",
                              .target = origin_ + "/v3/" + path,
                              .headers = {{"Grpc-Metadata-hasleader", "true"}},
                              .content_type = "application/json",
                              .body = std::move(body),
                              .is_safe = true};
  if (!token.empty()) {
    request.headers.push_back({"Authorization", std::move(token)});
  }
  return request;
}

Step<Member::Answer> Member::post(std::string path, std::string body, std::string token) {
  const TimePoint sent_at = Clock::now();
  http::ClientReply reply = co_await over_network(
      access_.calls.send(request_for(path, std::move(body), std::move(token))));
  check_reply(reply.status, reply.body);
  co_return Answer{std::move(reply.body), sent_at};
}

Step<Watch> Member::open(std::string body, std::string token) {
  http::ClientRequest request = request_for("watch", std::move(body), std::move(token));
  Watch watch(*this,
              co_await over_network(timeout(patience, access_.watches.open(std::move(request)))));
  // The first line says whether the watch was made, and has no events.
  if (!co_await watch.next(patience)) {
    throw Error(Code::unavailable, "it does not confirm a watch");
  }
  co_return watch;
}

// Calls share one login, since each takes etcd about a tenth of a second of hashing.
Step<std::string> Member::log_in() {
  const Mutex::Guard guard = co_await over_network(timeout(patience, logging_in_.lock()));
  if (token_) {
    co_return *token_;
  }
  try {
    const Answer answer = co_await post("auth/authenticate", access_.login->reveal(), "");
    token_ = read_reply<LoginReply>(answer.text).token;
  } catch (const Error& error) {
    if (error.code() != Code::unimplemented) {
      throw;
    }
    token_ = "";
  }
  co_return *token_;
}

template <class T>
Step<T> Member::with_login(std::function<Step<T>(std::string token)> attempt) {
  if (!access_.login) {
    co_return co_await attempt("");
  }
  for (bool may_retry = true;; may_retry = false) {
    std::string token = token_.value_or("");
    if (!token_) {
      token = co_await log_in();
    }
    try {
      co_return co_await attempt(token);
    } catch (const Error& error) {
      // An etcd that was restored does not refuse a token from its future, but waits for that.
      const bool is_refused = error.code() == Code::unauthenticated;
      if ((is_refused || error.code() == Code::unavailable) && token_ == token) {
        token_.reset();
      }
      if (!is_refused || !may_retry) {
        throw;
      }
    }
  }
}

Step<Member::Answer> Member::call(std::string path, std::string body) {
  return with_login<Answer>([this, path = std::move(path), body = std::move(body)](
                                std::string token) { return post(path, body, std::move(token)); });
}

Step<Watch> Member::watch(std::string body) {
  return with_login<Watch>(
      [this, body = std::move(body)](std::string token) { return open(body, std::move(token)); });
}

}  // namespace gyre::cluster::gateway
