// What is behind a Channel: its settings, its policy, and unary calls.
#pragma once

#include <gyre/grpc/client_options.hpp>
#include <gyre/http/response.hpp>

#include "app/resource.hpp"
#include "grpc/client_stream.hpp"
#include "http/http2_pool.hpp"
#include "http/location.hpp"
#include "net/balancer.hpp"

namespace gyre::grpc {

/// A call, as each of its attempts sends it.
struct Errand {
  MethodInfo method;
  std::vector<http::Header> metadata;
  TimePoint deadline = never;
  bool is_compressed = false;
};

class ClientEngine final : public Resource, public std::enable_shared_from_this<ClientEngine> {
 public:
  /// Throws if the options are at fault.
  explicit ClientEngine(ClientOptions options);

  bool compresses(const CallOptions& options) const {
    return options.compression.value_or(options_.compression);
  }
  Errand prepare(const MethodInfo& method, const CallOptions& options) const;
  net::Backends& backends() { return balancer_.backends(); }

  /// The arguments outlive the Step.
  Step<> ask(const MethodInfo& method, std::string_view request, const CallOptions& options,
             detail::Incoming reply);
  /// A stream on which only the head has been sent.
  Step<std::unique_ptr<ClientStream>> open(const Errand& errand, std::string_view key,
                                           WaitQueue& waiters);

  /// What a call that has ended so throws.
  static CallError error_of(const MethodInfo& method, const Status& status, bool is_harmless);

 private:
  struct Attempt : net::Tried {
    /// Null if none could be opened.
    std::unique_ptr<ClientStream> stream;
  };

  Step<> ask_in_time(const MethodInfo& method, std::string_view request, const CallOptions& options,
                     detail::Incoming reply);
  Step<Attempt> try_asking(std::shared_ptr<net::Backend> backend, const Errand& errand,
                           std::string_view request, WaitQueue& waiters);
  Step<Attempt> try_opening(std::shared_ptr<net::Backend> backend, const Errand& errand,
                            WaitQueue& waiters);
  http::Http2Pool& pool_of(net::Backend& backend) const;
  std::unique_ptr<ClientStream> open_on(const std::shared_ptr<net::Backend>& backend,
                                        const Errand& errand, WaitQueue& waiters) const;

  ClientOptions options_;
  http::Location location_;
  std::vector<http::Header> metadata_;
  net::ConnectOptions connecting_;
  net::Balancer balancer_;
};

}  // namespace gyre::grpc
