// One request and its reply, on a connection that is borrowed from an Origin. The connection goes
// back the moment that both are whole. Otherwise it is closed.
#pragma once

#include <gyre/http/client_options.hpp>

#include "http/origin.hpp"
#include "http/reply_decoder.hpp"
#include "http/request_encoder.hpp"
#include "net/inflater.hpp"

namespace gyre::http {

class Transfer {
 public:
  /// `options` outlives it.
  explicit Transfer(const ClientOptions& options) : options_(options) {}
  Transfer(const Transfer&) = delete;
  ~Transfer() { give_back(); }

  /// Sends the request, and reads the reply's head. It drops any earlier reply.
  Step<> begin(std::shared_ptr<Origin> origin, const Errand& errand, ClientHead& head);

  /// Appends what has arrived of the body, without waiting. Gives whether the body has ended.
  bool take_body(std::string& out);
  /// Appends at least a byte, unless the body has ended.
  Step<> read_some(std::string& out);
  /// Keeps the connection for another request, if all of the body has arrived.
  void skip_body();
  bool has_ended() const { return stage_ == Stage::ended; }
  /// The room to make for the whole body, if its size is known.
  std::size_t expected_size() const { return expected_size_; }

  /// After a 101: the connection, with whatever followed the head still unread.
  net::Socket take_socket();

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  /// While `inflating`, all of the body has arrived, and some has yet to be unpacked.
  enum class Stage { head, body, inflating, ended };

  net::Socket& socket() const { return *static_cast<net::Socket*>(lease_->connection.get()); }
  Step<> connect();
  Step<> upload(const ClientRequest& request, ClientHead& head);
  bool take_head(ClientHead& head);
  void prepare_for_body(const StatusHead& head, bool is_last);
  void choose_inflater(std::string_view coding);
  const ReplyPart* decode(std::string_view& input);
  std::size_t take_wire(std::string& out);
  void inflate(std::string& out);
  void end_wire();
  Step<bool> await_input();
  void note_loss(const Error& error);
  void give_back();

  const ClientOptions& options_;
  std::shared_ptr<Origin> origin_;
  std::optional<net::AnyPool::Lease> lease_;
  std::optional<ReplyDecoder> decoder_;
  /// Null outside `begin`.
  const Errand* errand_ = nullptr;
  /// The method and the URL, for messages.
  std::string label_;
  Stage stage_ = Stage::ended;
  bool is_safe_ = false;
  bool is_streamed_ = false;
  bool has_heard_ = false;
  bool can_be_reused_ = false;
  /// Why the connection failed, if it did more than close.
  std::string loss_;

  std::size_t expected_size_ = 0;
  std::uint64_t wire_size_ = 0;
  std::uint64_t plain_size_ = 0;
  std::unique_ptr<net::Inflater> inflater_;
  std::string packed_;
  std::string_view packed_rest_;
};

}  // namespace gyre::http
