#include "node/control.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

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

std::optional<Reply> ask_master(const RunFolder& folder, const Request& request) {
  const Descriptor socket = net::start_connecting(folder.control_socket());
  if (!socket && (errno == ENOENT || errno == ECONNREFUSED)) {
    return std::nullopt;
  }
  const std::string_view action = "the master does not answer";
  check_system_call(socket.number(), action);
  // A change takes as long as it takes.
  const timeval timeout{.tv_sec = request.verb <= Request::Verb::stop ? 10 : 0};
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

}  // namespace gyre::node
