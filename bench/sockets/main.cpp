// The load generator for WebSockets. It checks every message, and reports and pauses as `load` does
// under supervision.
//
//   sockets ADDRESS MODE CONNECTIONS SECONDS
//
// echo: each connection has one message of 64 bytes under way. broadcast: all are in one room, and
// one sends a burst of 16 whenever all have had the last. idle: each echoes once, and stays open.
#include <sys/epoll.h>

#include <array>
#include <chrono>
#include <iostream>
#include <span>
#include <vector>

#include "wire/socket.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t message_size = 64;
constexpr int patience_in_milliseconds = 10'000;

// Its number is in the text, so a message that is lost, repeated or out of order shows.
void append_frame(std::string& out, std::uint64_t number, bool is_masked) {
  constexpr std::string_view mask = "\x12\x34\x56\x78";
  std::array<char, message_size> text{};
  text.fill('.');
  std::to_chars(text.begin(), text.end(), number);
  out.append({'\x81', static_cast<char>(message_size | (is_masked ? 0x80 : 0))});
  out.append(is_masked ? mask : "");
  for (std::size_t index = 0; is_masked && index < text.size(); ++index) {
    text[index] = static_cast<char>(text[index] ^ mask[index % 4]);
  }
  out.append(text.data(), text.size());
}

struct Socket {
  Socket(const LoopbackAddress& server, std::string_view path) : descriptor(open_tcp_socket(0)) {
    set_option(descriptor, SOL_SOCKET, SO_RCVTIMEO,
               timeval{.tv_sec = patience_in_milliseconds / 1000});
    checked(connect(descriptor.number(), server.data(), server.size()), "connect");
    write("GET " + std::string(path) +
          " HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
          "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n");
    if (!read_through("\r\n\r\n").starts_with("HTTP/1.1 101")) {
      throw std::runtime_error("the server has refused the WebSocket");
    }
    // The answer to a ping shows that the server has set the socket up.
    write({"\x89\x80\0\0\0\0", 6});
    read_through({"\x8a\0", 2});
  }

  void write(std::string_view bytes) const {
    if (checked(send(descriptor.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "send") !=
        std::ssize(bytes)) {
      throw std::runtime_error("a send was cut short");
    }
  }

  std::string_view read() const {
    static std::array<char, 65536> bytes;
    const auto count = checked(recv(descriptor.number(), bytes.data(), bytes.size(), 0), "recv");
    if (count == 0) {
      throw std::runtime_error("the server has closed a WebSocket");
    }
    return {bytes.data(), static_cast<std::size_t>(count)};
  }

  std::string read_through(std::string_view ending) const {
    std::string bytes;
    while (!bytes.ends_with(ending)) {
      bytes += read();
    }
    return bytes;
  }

  /// Whether all that it expects has now come.
  bool take_input() {
    const std::string_view bytes = read();
    if (!expected.starts_with(bytes)) {
      throw std::runtime_error("a message is not the one that was sent");
    }
    expected.remove_prefix(bytes.size());
    return expected.empty();
  }

  void ask_for_echo() {
    std::string frame;
    append_frame(frame, ++sent, true);
    write(frame);
    echo.clear();
    append_frame(echo, sent, false);
    expected = echo;
  }

  Descriptor descriptor;
  std::uint64_t sent = 0;
  std::string echo;
  std::string_view expected;
};

class Crowd {
 public:
  Crowd(const LoopbackAddress& server, bool is_room, std::size_t count) : is_room_(is_room) {
    sockets_.reserve(count);
    while (sockets_.size() < count) {
      Socket& socket = sockets_.emplace_back(server, is_room ? "/ws/room/all" : "/ws/echo");
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &socket}};
      checked(epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, socket.descriptor.number(), &event),
              "epoll_ctl");
    }
  }

  /// Gives the number of messages received, which is one round's at least.
  std::uint64_t run(std::chrono::duration<double> span) {
    const auto end = Clock::now() + span;
    std::uint64_t received = 0;
    start_round();
    for (std::size_t waiting = sockets_.size(); waiting > 0;) {
      std::array<epoll_event, 256> events{};
      const int count =
          epoll_wait(epoll_.number(), events.data(), events.size(), patience_in_milliseconds);
      if (count <= 0) {
        throw std::runtime_error("the server has stopped answering");
      }
      const bool goes_on = Clock::now() < end;
      for (const epoll_event& event : std::span(events).first(count)) {
        Socket& socket = *static_cast<Socket*>(event.data.ptr);
        if (!socket.take_input()) {
          continue;
        }
        received += is_room_ ? burst_size : 1;
        if (goes_on && !is_room_) {
          socket.ask_for_echo();
        } else if (--waiting == 0 && goes_on) {
          start_round();
          waiting = sockets_.size();
        }
      }
    }
    return received;
  }

 private:
  static constexpr int burst_size = 16;

  void start_round() {
    std::string frames;
    burst_.clear();
    for (int count = 0; is_room_ && count < burst_size; ++count) {
      append_frame(frames, ++sent_, true);
      append_frame(burst_, sent_, false);
    }
    for (Socket& socket : sockets_) {
      if (is_room_) {
        socket.expected = burst_;
      } else {
        socket.ask_for_echo();
      }
    }
    sockets_.front().write(frames);
  }

  bool is_room_;
  Descriptor epoll_{checked(epoll_create1(0), "epoll_create1")};
  std::vector<Socket> sockets_;
  std::uint64_t sent_ = 0;
  std::string burst_;
};

void announce(const std::string& line) {
  std::cout << line << '\n' << std::flush;
  if (std::cin.get() != '\n') {
    throw std::runtime_error("the supervisor has gone");
  }
}

void run(const std::vector<std::string>& arguments) {
  raise_file_limit();
  const std::string& mode = arguments.at(1);
  Crowd crowd(LoopbackAddress(arguments.at(0)), mode == "broadcast", std::stoul(arguments.at(2)));
  crowd.run(std::chrono::milliseconds(mode == "idle" ? 0 : 500));
  announce("{}");
  const auto start = Clock::now();
  const std::uint64_t count =
      crowd.run(std::chrono::duration<double>(std::min(std::stod(arguments.at(3)), 600.)));
  announce(R"({"requests":)" + std::to_string(count) + R"(,"seconds":)" +
           std::to_string(std::chrono::duration<double>(Clock::now() - start).count()) + "}");
}

}  // namespace
}  // namespace bench

int main(int argument_count, char** arguments) {
  try {
    bench::run({arguments + 1, arguments + argument_count});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "sockets: " << error.what() << '\n';
    return 1;
  }
}
