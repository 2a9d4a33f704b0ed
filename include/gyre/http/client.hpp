// Calls other HTTP servers. Every call runs under its caller's deadline. Cancellation resets the
// connection or the stream at once, though the server may still do the work.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gyre/app/handle.hpp>
#include <gyre/core/step.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>
#include <gyre/http/target.hpp>

namespace gyre::http {

class ClientEngine;
class Transfer;
struct ClientOptions;

struct ClientRequest {
  std::string method = "GET";
  Target target = {};
  /// Each replaces one of the same name in the settings.
  std::vector<Header> headers = {};
  std::string content_type = {};
  std::string body = {};

  /// In place of `body`: gives its pieces, and then an empty one. It is asked for the next only
  /// when the server has caught up.
  std::function<Step<std::string>()> source = {};
  /// What the pieces add up to. Without it, they are sent as chunks.
  std::optional<std::uint64_t> source_size = {};
  /// Lets it be retried and hedged, or not, whatever its method.
  std::optional<bool> is_safe = {};
  /// What a policy hashes, in place of the target.
  std::string key = {};

  template <class T>
  static ClientRequest json(std::string method, Target target, const T& value) {
    ClientRequest request;
    request.method = std::move(method);
    request.target = std::move(target);
    request.content_type = "application/json";
    request.body = to_json(value);
    return request;
  }
};

/// The status and headers of a reply.
class ClientHead {
 public:
  int status = 0;

  bool is_success() const { return status >= 200 && status < 300; }
  /// The first header of that name, in any letter case. The views last as long as this object.
  std::optional<std::string_view> header(std::string_view name) const;
  std::vector<HeaderView> headers() const;
  /// Where the reply came from, after any redirects.
  std::string_view url() const { return std::string_view(text_).substr(0, url_size_); }

 private:
  friend class Transfer;

  /// The URL, and then the header lines.
  std::string text_;
  std::size_t url_size_ = 0;
};

class ClientReply : public ClientHead {
 public:
  std::string body;

  /// Throws unless the status is 2xx.
  void check() const;

  /// Checks the status, and reads the body. For a `std::optional`, a 404 gives an empty one.
  template <class T>
  T json() const {
    if constexpr (std::is_void_v<T>) {
      check();
    } else {
      T value{};
      read_json(reflect::type_of<T>(), &value);
      return value;
    }
  }

 private:
  void read_json(const reflect::Type& type, void* value) const;
};

/// A reply whose body is still to come. Destroying it before the end resets its connection or
/// stream.
class Download : public ClientHead {
 public:
  Download(Download&& other) noexcept;
  Download& operator=(Download&& other) noexcept;
  ~Download();

  /// The next piece, or an empty one at the end. It throws if the body is cut short. A cancelled
  /// read loses nothing.
  Step<std::string> read();

 private:
  friend class ClientEngine;

  Download();

  std::unique_ptr<Transfer> transfer_;
};

/// As a handle, it is set up by the table [http_client.NAME]. Copies share their connections.
class Client {
 public:
  Client() = default;
  /// For a program with its own `main`. It belongs to the loop on which it is first used, and one
  /// copy has to outlive its Steps and Downloads. Throws if the options are at fault.
  explicit Client(const ClientOptions& options);

  /// Both return whatever the status is.
  Step<ClientReply> send(ClientRequest request) const;
  Step<Download> open(ClientRequest request) const;

  /// With a `T`, these give the reply's `json<T>()`.
  template <class T = ClientReply>
  Step<T> get(Target target) const {
    return as<T>(send({.target = std::move(target)}));
  }
  template <class T = ClientReply>
  Step<T> remove(Target target) const {
    return as<T>(send({.method = "DELETE", .target = std::move(target)}));
  }
  template <class T = ClientReply, class Value>
  Step<T> post(Target target, const Value& value) const {
    return as<T>(send(ClientRequest::json("POST", std::move(target), value)));
  }
  template <class T = ClientReply, class Value>
  Step<T> put(Target target, const Value& value) const {
    return as<T>(send(ClientRequest::json("PUT", std::move(target), value)));
  }
  template <class T = ClientReply, class Value>
  Step<T> patch(Target target, const Value& value) const {
    return as<T>(send(ClientRequest::json("PATCH", std::move(target), value)));
  }

  using IsHandle = void;
  static Client inject(const Injection& injection);

  /// For the framework.
  ClientEngine& engine() const { return gyre::detail::injected(engine_, "http::Client"); }

 private:
  template <class T>
  static Step<T> as(Step<ClientReply> sending) {
    if constexpr (std::is_same_v<T, ClientReply>) {
      return sending;
    } else {
      return [](Step<ClientReply> reply) -> Step<T> {
        co_return (co_await std::move(reply)).template json<T>();
      }(std::move(sending));
    }
  }

  ClientEngine* engine_ = nullptr;
  std::shared_ptr<ClientEngine> owned_;
};

}  // namespace gyre::http
