#include "node/control.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "net/sockets.hpp"
#include "reflect/state.hpp"

namespace gyre::node {

std::string encode(const Reply& reply) {
  Buffer json;
  reflect::write_state(reflect::type_of<Reply>(), &reply, json);
  return std::string(json.view());
}

namespace {

// Nothing if no master has taken the request.
std::optional<Reply> try_asking(const RunFolder& folder, const Request& request, bool& has_socket) {
  const Descriptor socket = net::start_connecting(folder.control_socket());
  has_socket = socket || errno != ENOENT;
  if (!socket && (errno == ENOENT || errno == ECONNREFUSED)) {
    return std::nullopt;
  }
  const std::string_view action = "the master does not answer";
  if (socket.number() < 0) {
    throw system_failure(action, errno);
  }
  // A change takes as long as it takes.
  const timeval timeout{.tv_sec = request.verb < Request::Verb::reload ? 10 : 0};
  fcntl(socket.number(), F_SETFL, 0);
  setsockopt(socket.number(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const std::string line = to_json(request) + "\n";
  send(socket.number(), line.data(), line.size(), MSG_NOSIGNAL);

  std::string answer;
  std::array<char, 4096> piece{};
  while (const ssize_t size =
             TEMP_FAILURE_RETRY(recv(socket.number(), piece.data(), piece.size(), 0))) {
    if (size < 0 && errno == ECONNRESET) {
      return std::nullopt;
    }
    if (size < 0) {
      throw system_failure(action, errno == EAGAIN ? ETIMEDOUT : errno);
    }
    answer.append(piece.data(), size);
  }
  if (answer.empty()) {
    throw Error(Code::outcome_unknown,
                "the master ended, or was upgraded, before it answered; see gyre status");
  }
  Reply reply;
  reflect::read_state(reflect::type_of<Reply>(), &reply, answer);
  return reply;
}

}  // namespace

// A socket with no listener is a dead master's, or, for a moment, that of one that is being
// upgraded.
std::optional<Reply> ask_master(const RunFolder& folder, const Request& request) {
  bool has_socket = true;
  for (int tries = 0; has_socket && tries < 50; ++tries) {
    if (std::optional<Reply> reply = try_asking(folder, request, has_socket)) {
      return reply;
    }
    std::this_thread::sleep_for(Duration(has_socket ? 10 : 0));
  }
  return std::nullopt;
}

}  // namespace gyre::node
