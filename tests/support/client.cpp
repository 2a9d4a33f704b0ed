#include "support/client.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

Descriptor connect_to(const net::Address& address, int receive_buffer) {
  Descriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (receive_buffer > 0) {
    setsockopt(socket.number(), SOL_SOCKET, SO_RCVBUF, &receive_buffer, sizeof receive_buffer);
  }
  check_system_call(connect(socket.number(), address.native(), address.native_size()), "connect");
  return socket;
}

}  // namespace

std::string Reply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "(absent)";
}

Client::Client(const net::Address& address, std::function<void()> pause, int receive_buffer)
    : Client(connect_to(address, receive_buffer), std::move(pause)) {}

Client::Client(Descriptor socket, std::function<void()> pause)
    : socket_(std::move(socket)), pause_(std::move(pause)) {
  if (!pause_) {
    pause_ = [number = socket_.number()] {
      pollfd readable{.fd = number, .events = POLLIN};
      poll(&readable, 1, 1);
    };
  }
}

std::size_t Client::try_send(std::string_view bytes) {
  const ssize_t sent = ::send(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  was_reset_ |= sent < 0 && errno != EAGAIN && !bytes.empty();
  return std::max<ssize_t>(sent, 0);
}

void Client::send(std::string_view bytes) {
  wait_until(
      [&] {
        bytes.remove_prefix(try_send(bytes));
        return bytes.empty() || was_reset_;
      },
      pause_);
}

void Client::end_output() {
  shutdown(socket_.number(), SHUT_WR);
}

void Client::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.number(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  socket_.reset();
}

void Client::fill(std::size_t most) {
  std::array<char, 65536> piece;
  while (most > 0 && !has_ended_) {
    const ssize_t size =
        recv(socket_.number(), piece.data(), std::min(most, piece.size()), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      return;
    }
    has_ended_ = size <= 0;
    was_reset_ |= size < 0;
    unread_.append(piece.data(), std::max<ssize_t>(size, 0));
    most -= std::max<ssize_t>(size, 0);
  }
}

void Client::wait_for(const std::function<bool()>& has_enough) {
  wait_until(
      [&] {
        if (!has_enough()) {
          fill(std::size_t{1} << 20);
        }
        return has_enough() || has_ended_;
      },
      pause_);
}

std::string Client::take(std::size_t count) {
  std::string taken = unread_.substr(0, count);
  unread_.erase(0, count);
  return taken;
}

std::string Client::try_read(std::size_t most) {
  fill(most - std::min(most, unread_.size()));
  return take(most);
}

std::string Client::read(std::size_t count) {
  wait_for([&] { return unread_.size() >= count; });
  return take(count);
}

std::string Client::read_through(std::string_view delimiter) {
  wait_for([&] { return unread_.contains(delimiter); });
  return unread_.contains(delimiter) ? take(unread_.find(delimiter) + delimiter.size()) : "";
}

std::optional<std::string> Client::read_chunks() {
  std::string body;
  for (std::string line; !(line = read_through("\r\n")).empty();) {
    const std::size_t size = std::stoul(line, nullptr, 16);
    body += read(size);
    if (read(2) != "\r\n") {
      break;
    }
    if (size == 0) {
      return body;
    }
  }
  return std::nullopt;
}

Reply Client::read_reply(bool is_to_head) {
  const std::string status_line = read_through("\r\n");
  if (status_line.empty()) {
    return {};
  }
  if (!status_line.starts_with("HTTP/1.1 ")) {
    throw std::runtime_error("not a status line: " + status_line);
  }
  Reply reply{.status = std::stoi(status_line.substr(9))};
  for (std::string line; (line = read_through("\r\n")) != "\r\n";) {
    if (line.empty()) {
      return {};
    }
    std::string name = line.substr(0, line.find(": "));
    std::ranges::transform(name, name.begin(), [](char letter) { return std::tolower(letter); });
    std::string& value = reply.headers[name];
    value +=
        (value.empty() ? "" : ", ") + line.substr(name.size() + 2, line.size() - name.size() - 4);
  }
  if (is_to_head || reply.status < 200 || reply.status == 204 || reply.status == 304) {
    return reply;
  }
  std::optional<std::string> body;
  if (reply.header("transfer-encoding") == "chunked") {
    body = read_chunks();
  } else if (reply.headers.contains("content-length")) {
    const std::size_t size = std::stoul(reply.header("content-length"));
    body = read(size);
    body = body->size() == size ? body : std::nullopt;
  } else {
    body = read_to_end();
    body = was_reset_ ? std::nullopt : body;
  }
  reply.body = body.value_or("");
  return body ? reply : Reply{};
}

Reply Client::ask(std::string_view method, std::string_view target, std::string_view body,
                  std::string_view header_lines) {
  send(request(method, target, body, header_lines));
  return read_reply(method == "HEAD");
}

std::string request(std::string_view method, std::string_view target, std::string_view body,
                    std::string_view header_lines) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: test\r\n{}{}\r\n{}", method, target, header_lines,
                     body.empty() ? "" : fmt::format("Content-Length: {}\r\n", body.size()), body);
}

}  // namespace gyre::testing
