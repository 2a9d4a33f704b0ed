// What is behind a Client: its settings and its Origins. It follows redirects, and its policy.
#pragma once

#include <map>

#include "app/resource.hpp"
#include "http/transfer.hpp"
#include "net/balancer.hpp"

namespace gyre::http {

struct Upgraded {
  /// The whole reply, if the server has refused.
  ClientReply reply;
  /// Set after a 101. Whatever followed the head is still unread, and it has no idle timeout.
  std::optional<net::Socket> socket;
};

class ClientEngine final : public Resource {
 public:
  /// Throws if the options are at fault.
  explicit ClientEngine(ClientOptions options);

  Step<ClientReply> send(ClientRequest request);
  Step<Download> open(ClientRequest request);
  /// Sends "Connection: Upgrade" and "Upgrade: <protocol>" with the request.
  Step<Upgraded> upgrade(ClientRequest request, std::string protocol);

 private:
  struct Fetched : net::Tried {
    /// With its body, unless that is streamed, or it is a redirect to be followed or a 101.
    ClientReply reply;
    std::unique_ptr<Transfer> transfer;
    std::exception_ptr error;
  };

  void read_url(const std::string& text);
  void gather_headers();
  Errand prepare(ClientRequest request) const;
  Location locate(std::string_view target) const;
  Step<Fetched> follow(Errand& errand);
  bool is_followed(const ClientRequest& request, const ClientHead& head) const;
  void redirect(Errand& errand, Fetched& fetched, unsigned count) const;
  Step<Fetched> balance(const Errand& errand);
  Step<Fetched> fetch(std::shared_ptr<Origin> origin, const Errand& errand);
  std::shared_ptr<Origin> origin_of(const Errand& errand);
  net::ConnectOptions connecting_for(const Errand& errand);

  ClientOptions options_;
  std::optional<Location> base_;
  std::vector<Header> headers_;
  /// Those of `headers_` that a redirect may take to another origin.
  std::vector<Header> public_headers_;
  /// Both of these are by whether the client's certificate may be shown.
  std::optional<net::TlsClient> tls_[2];
  std::map<std::string, std::shared_ptr<Origin>> origins_[2];
  /// Each of its backends has an Origin.
  std::optional<net::Balancer> balancer_;
};

}  // namespace gyre::http
