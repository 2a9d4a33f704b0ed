// A worker's one connection for a queue. It opens when it is first wanted, and again when it is
// lost.
#pragma once

#include <unordered_map>

#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>

#include "nats/dialer.hpp"

namespace gyre::nats {

class Line final : private Timer {
 public:
  /// A subject of its own, for replies. It ends with the connection that it was made on.
  class Inbox {
   public:
    /// The line is open.
    explicit Inbox(Line& line);
    Inbox(const Inbox&) = delete;
    Inbox& operator=(const Inbox&) = delete;
    virtual ~Inbox();

    const std::string& subject() const { return subject_; }
    bool is_open() const { return line_.inboxes_.contains(id_); }
    /// What is on its way still comes.
    void unsubscribe();

   private:
    friend class Line;

    virtual void on_message(const Utterance& message) = 0;
    virtual void on_lost() = 0;

    Line& line_;
    std::uint64_t id_;
    std::string subject_;
    bool is_subscribed_ = true;
  };

  struct Reply {
    int status = 0;
    std::string text;
  };

  /// `options` outlive it. Throws if they are at fault.
  Line(Loop& loop, const Options& options);

  /// Returns when it is open. It throws at once while the login is being refused.
  Step<> open();
  bool is_open() const { return socket_ && socket_->is_open(); }
  /// Why it is not.
  const std::string& trouble() const { return trouble_; }
  std::size_t max_payload() const { return max_payload_; }

  /// Nothing if the line is not open, or is lost before the reply.
  Step<std::optional<Reply>> ask(Outgoing request);
  /// It is dropped if the line is not open.
  void post(const Outgoing& message, std::string_view reply_to = {});
  /// Returns when the server has taken all that was sent, or the line is lost.
  Step<> flush();

 private:
  struct Asked {
    Wait answered;
    std::optional<Reply> reply;
  };

  Step<> stay_connected();
  Step<> listen();
  void take(const Utterance& utterance);
  void write(std::string_view text);
  void lose(const Error& cause);
  void on_timer() override;

  Loop& loop_;
  const Options& options_;
  Dialer dialer_;
  std::optional<net::Socket> socket_;
  std::size_t max_payload_ = 0;
  /// Of this connection's own subjects.
  std::string prefix_;
  std::string trouble_ = "NATS does not answer";
  bool is_refused_ = false;
  bool has_heard_ = false;
  std::uint64_t last_id_ = 0;
  std::uint64_t pings_ = 0;
  std::uint64_t pongs_ = 0;
  std::unordered_map<std::uint64_t, Asked*> asked_;
  std::unordered_map<std::uint64_t, Inbox*> inboxes_;
  /// For it to open, or for a pong.
  WaitQueue waiters_;
  Scope connecting_;
};

}  // namespace gyre::nats
