// A page-hit counter on Boost.Beast: the yardstick for compiling examples/hello.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>

#include <cstdint>
#include <cstdio>
#include <string>
#include <unordered_map>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Hits = std::unordered_map<std::string, std::int64_t>;

asio::awaitable<void> serve(tcp::socket socket, Hits& hits) {
  boost::beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    http::request<http::string_body> request;
    co_await http::async_read(socket, buffer, request, asio::use_awaitable);
    keep_alive = request.keep_alive();

    http::response<http::string_body> reply(http::status::ok, request.version());
    reply.set(http::field::content_type, "application/json");
    reply.body() = R"({"hits":)" + std::to_string(++hits[request.target()]) + "}";
    reply.keep_alive(keep_alive);
    reply.prepare_payload();
    co_await http::async_write(socket, reply, asio::use_awaitable);
  }
}

asio::awaitable<void> accept_all(tcp::acceptor& acceptor, Hits& hits) {
  while (true) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    asio::co_spawn(acceptor.get_executor(), serve(std::move(socket), hits), asio::detached);
  }
}

}  // namespace

int main(int argument_count, char** arguments) {
  try {
    const auto port =
        static_cast<std::uint16_t>(argument_count > 1 ? std::stoi(arguments[1]) : 8080);
    Hits hits;
    asio::io_context context(1);
    tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), port});
    asio::co_spawn(context, accept_all(acceptor, hits), asio::detached);
    context.run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "beast: %s\n", error.what());
    return 1;
  }
}
