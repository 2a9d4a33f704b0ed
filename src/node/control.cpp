#include "node/control.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <gyre/core/error.hpp>

#include "net/sockets.hpp"

namespace gyre::node {
namespace {

constexpr std::chrono::seconds patience{10};
constexpr std::size_t longest_command = 256;

}  // namespace

ControlServer::ControlServer(Loop& loop, const RunFolder& folder, Answer answer)
    : answer_(std::move(answer)),
      connections_(loop, patience),
      acceptor_(loop, net::open_listener(folder.control_socket()),
                {.on_connection = [this](Descriptor socket) {
                  net::Connection& connection = connections_.add(std::move(socket));
                  connection.set_protocol(*this);
                  connection.set_timeout(patience);
                }}) {
  check_system_call(chmod(folder.control_socket().host().c_str(), S_IRUSR | S_IWUSR),
                    "cannot protect the control socket");
  acceptor_.resume();
}

std::size_t ControlServer::on_input(net::Connection& connection, std::span<char> bytes) {
  const std::string_view text(bytes.data(), bytes.size());
  if (!text.contains('\n') && text.size() <= longest_command) {
    return 0;
  }
  connection.output().append(answer_(text.substr(0, text.find('\n'))));
  connection.close();
  return bytes.size();
}

std::optional<std::string> ask_master(const RunFolder& folder, std::string_view command) {
  const Descriptor socket = net::start_connecting(folder.control_socket());
  if (!socket && (errno == ENOENT || errno == ECONNREFUSED)) {
    return std::nullopt;
  }
  const std::string_view action = "the master does not answer";
  check_system_call(socket.number(), action);
  const timeval timeout{.tv_sec = patience.count()};
  fcntl(socket.number(), F_SETFL, 0);
  setsockopt(socket.number(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const std::string line = fmt::format("{}\n", command);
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
  return answer;
}

}  // namespace gyre::node
