// One request and its reply, in any version of HTTP: inflating the body, its limits, and failures.
#pragma once

#include <gyre/http/client_options.hpp>

#include "http/origin.hpp"
#include "http/request_encoder.hpp"
#include "net/backends.hpp"
#include "net/inflater.hpp"

namespace gyre::http {

// RFC 9110 9.2.1 and 9.2.2.
bool is_safe(std::string_view method);
bool can_be_repeated(const ClientRequest& request);

class Transfer : public pool::Allocated {
 public:
  Transfer(const Transfer&) = delete;
  virtual ~Transfer() = default;

  /// Sends the request, and reads the reply's head.
  virtual Step<> begin(const Errand& errand, ClientHead& head) = 0;
  /// Appends what has arrived of the body, without waiting. Gives whether the body has ended.
  bool take_body(std::string& out);
  /// Appends at least a byte, unless the body has ended.
  Step<> read_some(std::string& out);
  /// Keeps the connection for another request, if all of the body has arrived.
  void skip_body();

  bool has_ended() const { return stage_ == Stage::ended; }
  /// The room to make for the whole body, if its size is known.
  std::size_t expected_size() const { return expected_size_; }
  /// What the error that it has thrown says about the server.
  net::Verdict verdict() const { return verdict_; }

  /// For a reply that is at fault, and would be again.
  [[noreturn]] void fail(std::string_view problem);

 protected:
  /// While `inflating`, all of the body has arrived, and some has yet to be unpacked.
  enum class Stage { head, body, inflating, ended };

  /// `options` outlives it.
  Transfer(const ClientOptions& options, std::shared_ptr<Origin> origin, const Errand& errand);

  /// Appends what has arrived of the body as it was sent, and gives its size.
  virtual std::size_t take_wire(std::string& out) = 0;
  /// Returns when there may be more for `take_wire`.
  virtual Step<> await_body() = 0;

  /// `fields` are header lines.
  void accept_head(const Errand& errand, ClientHead& head, std::string_view fields, bool is_last);
  void end_body() { stage_ = inflater_ ? Stage::inflating : Stage::ended; }
  /// Counts a piece of the request's source. Throws if that breaks its `source_size`.
  void count_piece(const ClientRequest& request, std::size_t size);
  /// For a failure that another attempt might not meet.
  [[noreturn]] void lose(std::string_view problem) const;
  [[noreturn]] void give_up_waiting() const;

  const ClientOptions& options_;
  std::shared_ptr<Origin> origin_;
  Stage stage_ = Stage::head;
  net::Verdict verdict_ = net::Verdict::unsent;
  std::size_t expected_size_ = 0;

 private:
  void choose_inflater(std::string_view coding);
  void inflate(std::string& out);

  /// The method and the URL, for messages.
  std::string label_;
  bool is_safe_;
  bool is_streamed_;
  std::uint64_t source_size_ = 0;
  std::uint64_t wire_size_ = 0;
  std::uint64_t plain_size_ = 0;
  std::unique_ptr<net::Inflater> inflater_;
  std::string packed_;
  std::string_view packed_rest_;
};

}  // namespace gyre::http
