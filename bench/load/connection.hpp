// One client connection: sends a batch of requests, then collects and checks their replies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load/reply_reader.hpp"
#include "load/script.hpp"
#include "load/transport.hpp"

namespace bench {

/// What all the connections of a run share.
struct Conversation {
  Route route;
  Script& script;
  bool reconnects = false;        ///< The server must close the connection after each reply.
  std::size_t download_size = 0;  ///< If not 0, each reply is that many zeros.
  ReplyReader reader;
  std::vector<char> scratch = std::vector<char>(std::size_t{64} * 1024);
};

class Connection {
 public:
  explicit Connection(Conversation& conversation) : conversation_(conversation) {}

  /// Starts a batch of `count` requests, connecting first if need be.
  void begin(std::size_t count);

  /// Does what can be done without waiting. Returns whether the batch is over.
  bool advance();

  /// Whether the latest batch counts towards the latency that is reported.
  bool is_timed() const { return conversation_.script.is_timed(tickets_.front()); }

  /// Throws if the server has closed the connection or sent anything since the last batch.
  void check_quiet();

 private:
  enum class State : std::uint8_t { idle, sending, receiving, awaiting_close };

  void send_requests();
  void receive_replies();
  bool take_reply(std::string_view& input);
  void await_close();

  /// Nothing if the socket would block; empty at its end. Valid until any connection next reads.
  std::optional<std::string_view> read();

  Conversation& conversation_;
  std::optional<Transport> transport_;
  DownloadReader download_;
  State state_ = State::idle;
  std::string unsent_;
  std::string partial_reply_;
  std::vector<std::size_t> tickets_;
  std::size_t answered_ = 0;
};

}  // namespace bench
