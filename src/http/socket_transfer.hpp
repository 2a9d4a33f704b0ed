// A Transfer in HTTP/1.1, on a connection that is borrowed from an Origin. The connection goes back
// the moment that the request and the reply are whole. Otherwise it is closed.
#pragma once

#include "http/reply_decoder.hpp"
#include "http/transfer.hpp"

namespace gyre::http {

class SocketTransfer final : public Transfer {
 public:
  SocketTransfer(const ClientOptions& options, std::shared_ptr<Origin> origin, const Errand& errand)
      : Transfer(options, std::move(origin), errand) {}
  ~SocketTransfer() override;

  Step<> begin(const Errand& errand, ClientHead& head) override;
  /// After a 101: the connection, with whatever followed the head still unread.
  net::Socket take_socket();

 private:
  std::size_t take_wire(std::string& out) override;
  Step<> await_body() override;

  net::Socket& socket() const { return *static_cast<net::Socket*>(lease_->connection.get()); }
  Step<> connect();
  Step<> upload(const Errand& errand, ClientHead& head);
  bool take_head(const Errand& errand, ClientHead& head);
  const ReplyPart* decode(std::string_view& input);
  void end_wire();
  Step<bool> await_input();
  void note_loss(const Error& error);

  std::optional<net::AnyPool::Lease> lease_;
  std::optional<ReplyDecoder> decoder_;
  bool has_heard_ = false;
  bool can_be_reused_ = false;
  /// Why the connection failed, if it did more than close.
  std::string loss_;
};

}  // namespace gyre::http
