#include "net/proxy_header.hpp"

#include <random>

#include <gyre/core/filter_stack.hpp>

#include "net/net_test.hpp"

namespace gyre::testing {
namespace {

using namespace std::string_literals;

const std::string signature = "\r\n\r\n\0\r\nQUIT\n"s;

const std::vector<std::pair<std::string, std::string>> samples = {
    {"PROXY TCP4 192.0.2.1 192.0.2.2 1234 80\r\n", "192.0.2.1:1234"},
    {"PROXY TCP6 2001:db8::1 ::1 65535 443\r\n", "[2001:db8::1]:65535"},
    {"PROXY UNKNOWN anything at all\r\n", "none"},
    {signature + "\x21\x11\0\x0f\xc0\0\2\1\xc0\0\2\2\4\xd2\0\x50\4\0\0"s, "192.0.2.1:1234"},
    {signature + "\x21\x21\0\x24\x20\1\x0d\xb8"s + std::string(11, 0) + "\1" + std::string(16, 0) +
         "\0\7\0\1"s,
     "[2001:db8::1]:7"},
    {signature + "\x20\0\0\0"s, "none"},
    {"GET / HTTP/1.1\r\n", "refused"},
    {"POST / HTTP/1.1\r\n", "refused"},
    {"PROXY TCP4 ::1 ::1 1 2\r\n", "refused"},
    {"PROXY TCP4 192.0.2.1 192.0.2.2 65536 80\r\n", "refused"},
    {"PROXY TCP4 192.0.2.1 192.0.2.2 1234\r\n", "refused"},
    {"PROXY \r\n", "refused"},
    {"PROXY UNKNOWN " + std::string(100, 'x'), "refused"},
    {signature + "\x31\x11\0\0"s, "refused"},
    {signature + "\x21\x11\0\4abcd"s, "refused"},
};

std::string read_in_pieces(std::string_view bytes, std::size_t piece_size) {
  FilterStack filters;
  filters.push(std::make_unique<net::ProxyHeader>(), {});
  Buffer plain;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece_size, bytes.size()))) {
    filters.receive(bytes.substr(0, piece_size));
    filters.decode(plain);
  }
  const auto& source = filters.find<net::ProxyHeader>()->source();
  return filters.failure() ? "refused"
                           : (source ? source->to_string() : "none") + std::string(plain.view());
}

TEST(ProxyHeaders, NameTheClientOrAreRefused) {
  for (const auto& [header, expected] : samples) {
    EXPECT_EQ(read_in_pieces(header + " data", 999),
              expected + (expected == "refused" ? "" : " data"));
  }
}

TEST(ProxyHeaders, ReadTheSameHoweverDamagedInputIsSplit) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = samples[random() % samples.size()].first + " data";
    bytes[random() % bytes.size()] = static_cast<char>(random());
    ASSERT_EQ(read_in_pieces(bytes, 1 + (random() % 5)), read_in_pieces(bytes, 999));
  }
}

using ProxiedSockets = NetTest;

TEST_F(ProxiedSockets, AreBelievedOnlyFromTrustedAddresses) {
  const auto tell = [](net::Socket socket) -> Step<> {
    co_await socket.write(socket.peer_address().host() + " " + co_await socket.read_exactly(5));
  };
  const auto ask = [&](const char* trusted, const std::string& bytes) {
    Client client = raw_client(serve(tell, {.proxy_from = {net::Network::parse(trusted)}}));
    client.send(bytes);
    return client.read_to_end();
  };
  EXPECT_EQ(ask("127.0.0.0/8", samples[0].first + "hello"), "192.0.2.1 hello");
  EXPECT_EQ(ask("127.0.0.1", samples[5].first + "hello"), "127.0.0.1 hello");
  EXPECT_EQ(ask("127.0.0.1", "hello"), "");
  EXPECT_EQ(ask("127.0.0.2", samples[0].first + "hello"), "127.0.0.1 PROXY");
}

TEST(Networks, HoldTheAddressesOfTheirPrefix) {
  const auto holds = [](const char* network, const char* address) {
    return net::Network::parse(network).contains(net::Address::parse(address));
  };
  EXPECT_TRUE(holds("172.16.0.0/12", "172.31.255.255:1"));
  EXPECT_FALSE(holds("172.16.0.0/12", "172.32.0.0:1"));
  EXPECT_TRUE(holds("10.0.0.1", "[::ffff:10.0.0.1]:1"));
  EXPECT_TRUE(holds("fd00::/8", "[fdff::1]:1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "[::1]:1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "unix:/a"));
  EXPECT_TRUE(holds("unix", "unix:/a"));
  EXPECT_FALSE(holds("unix", "1"));
  for (const char* text : {"", "10.0.0.0/33", "10.0.0.0/", "example.com"}) {
    EXPECT_THAT(error_from([&] { net::Network::parse(text); }).message(), HasSubstr("10.0.0.0/8"));
  }
}

}  // namespace
}  // namespace gyre::testing
