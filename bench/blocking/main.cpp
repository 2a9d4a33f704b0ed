// The two classic servers: a thread, or a process, that blocks on each connection.
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>

#include "wire/number.hpp"
#include "wire/plaintext.hpp"
#include "wire/socket.hpp"

namespace bench {
namespace {

std::string answer(std::string_view request) {
  constexpr std::string_view sleep_route = "GET /sleep?ms=";
  if (!request.starts_with(sleep_route)) {
    return format_reply(plaintext_body);
  }
  request.remove_prefix(sleep_route.size());
  const std::size_t pause = parse_number(request.substr(0, request.find(' '))).value_or(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  return format_reply("ok");
}

void converse(const Descriptor& socket) {
  constexpr std::string_view head_end = "\r\n\r\n";
  std::string input;
  std::array<char, 1024> piece{};
  for (ssize_t size = 0; (size = recv(socket.number(), piece.data(), piece.size(), 0)) > 0;) {
    input.append(piece.data(), size);
    for (std::size_t end = 0; (end = input.find(head_end)) != std::string::npos;) {
      const std::string reply = answer(input);
      input.erase(0, end + head_end.size());
      if (send(socket.number(), reply.data(), reply.size(), MSG_NOSIGNAL) != std::ssize(reply)) {
        return;
      }
    }
  }
}

[[noreturn]] void serve(const LoopbackAddress& address, bool forks) {
  raise_file_limit();
  std::signal(SIGCHLD, SIG_IGN);
  // Done once here, the first reply's lazy binding and time zone are shared by every child.
  format_reply({});
  const Descriptor listener = listen_on(address, open_tcp_socket(0));
  while (true) {
    Descriptor socket(checked(accept(listener.number(), nullptr, nullptr), "accept"));
    if (!forks) {
      std::thread(converse, std::move(socket)).detach();
    } else if (checked(fork(), "fork") == 0) {
      close(listener.number());
      converse(socket);
      _exit(0);
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argument_count, char** arguments) {
  const std::string_view model = argument_count == 3 ? arguments[1] : "";
  if (model != "threads" && model != "processes") {
    std::fputs("Usage: blocking threads|processes 127.0.0.1:PORT\n", stderr);
    return 2;
  }
  try {
    bench::serve(bench::LoopbackAddress(arguments[2]), model == "processes");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "blocking: %s\n", error.what());
    return 1;
  }
}
