#include <gyre/core/filter_stack.hpp>

#include "http/web_module.hpp"
#include "support/authority.hpp"
#include "support/log_capture.hpp"

namespace gyre::testing {
namespace {

// Drives TLS by hand over a plain socket, so that a test decides what each write holds.
class TlsWire {
 public:
  TlsWire(Client client, const Authority& authority,
          const std::optional<net::KeyPair>& identity = {})
      : socket(std::move(client)) {
    filters_.push(net::TlsClient({authority.certificate(), identity}).filter("localhost"), {});
  }

  std::string seal(std::string_view bytes) {
    Buffer plain(bytes);
    filters_.encode(plain, false);
    return std::string(std::exchange(filters_.wire(), {}).view());
  }

  void take_in() {
    filters_.receive(socket.try_read());
    while (filters_.decode(received)) {
    }
    socket.send(seal(""));
  }

  bool is_established() const { return filters_.is_established(); }
  bool has_seen_close_notify() const { return filters_.has(Filter::Ending::seen); }

  Client socket;
  Buffer received;

 private:
  FilterStack filters_;
};

class Https : public ServiceTest {
 protected:
  void begin(void (*module)(App&) = web_module, std::string_view more = "") {
    const net::KeyPair pair = authority.issue("server");
    start(module,
          fmt::format("tls.cert = '{}'\ntls.key = '{}'\n{}", pair.cert.text, pair.key.text, more));
  }

  void read_until(TlsWire& wire, const std::function<bool()>& condition) {
    turn_until([&] {
      wire.take_in();
      return condition();
    });
  }

  TlsWire open(int receive_buffer = 0) {
    TlsWire wire(connect(receive_buffer), authority);
    read_until(wire, [&] { return wire.is_established(); });
    return wire;
  }

  void expect_text(TlsWire& wire, std::string_view text) {
    read_until(wire, [&] { return wire.received.view().contains(text); });
  }

  Authority authority;
};

TEST_F(Https, EveryByteArrivesThroughATinyReceiveBuffer) {
  begin([](App& app) {
    app.cmd("GET /", [](http::ReplyStream out) -> Step<> {
      for (int piece = 0; piece < 2000; ++piece) {
        co_await out.write(fmt::format("{:.>10000}", piece));
      }
    });
  });
  TlsWire wire = open(8192);
  wire.socket.send(wire.seal("GET / HTTP/1.0\r\n\r\n"));
  read_until(wire, [&] { return wire.has_seen_close_notify(); });
  const std::string_view body =
      wire.received.view().substr(wire.received.view().find("\r\n\r\n") + 4);
  ASSERT_EQ(body.size(), 20'000'000U);
  for (std::size_t piece = 0; piece < 2000; ++piece) {
    ASSERT_TRUE(body.substr(piece * 10'000, 10'000) == fmt::format("{:.>10000}", piece));
  }
}

TEST_F(Https, ManyRecordsInOneWriteAreAnsweredWithNoFurtherInput) {
  begin();
  TlsWire wire = open();
  std::string records;
  for (const char byte : request("GET", "/sleep/5") + request("POST", "/echo", "small")) {
    records += wire.seal({&byte, 1});
  }
  records += wire.seal(request("POST", "/echo", std::string(300'000, 'x') + "end"));
  wire.socket.send(records);
  expect_text(wire, "xend");
  EXPECT_THAT(std::string(wire.received.view().substr(0, 400)),
              ::testing::ContainsRegex("slept.*small"));
}

TEST_F(Https, APeerThatIgnoresCloseNotifyIsLetGo) {
  begin();
  TlsWire wire = open();
  wire.socket.send(wire.seal(request("POST", "/echo", "body", "Connection: close\r\n")));
  read_until(wire, [&] { return wire.has_seen_close_notify(); });
  turn_until([&] { return connection_count() == 0; });
}

TEST_F(Https, ADropBetweenRequestsIsQuietAndOneInsideABodyIsAnError) {
  LogCapture log;
  begin();
  TlsWire between = open();
  between.socket.send(between.seal(request("GET", "/hello")));
  between.socket.end_output();
  read_until(between, [&] { return between.socket.has_ended(); });
  EXPECT_TRUE(between.received.view().ends_with("Hello"));
  EXPECT_FALSE(between.socket.was_reset());

  TlsWire inside = open();
  inside.socket.send(inside.seal(request("POST", "/echo", "", "Content-Length: 9\r\n") + "part"));
  inside.socket.end_output();
  expect_text(inside, "the request ends early");
  EXPECT_EQ(log.text(), "");
}

TEST_F(Https, PlainHttpOrAStalledHandshakeIsClosed) {
  begin(web_module, "http.idle_timeout = '100ms'");
  EXPECT_EQ(get("/hello").status, 0);
  Client stalled = connect();
  stalled.send("\x16\x03\x01");
  EXPECT_EQ(stalled.read_to_end(), "");
}

TEST_F(Https, ACmdSeesTheProxiedAddressAndTheClientsCertificate) {
  begin(
      [](App& app) {
        app.cmd("GET /", [](http::Request request) {
          return request.client_address() + " " + request.tls()->peer_subject.value();
        });
      },
      fmt::format("proxy_from = ['127.0.0.1']\ntls.client_ca = '{}'",
                  authority.certificate().text));
  TlsWire wire(connect(), authority, authority.issue("ann"));
  wire.socket.send("PROXY TCP4 192.0.2.7 192.0.2.1 5 443\r\n" + wire.seal(""));
  read_until(wire, [&] { return wire.is_established(); });
  wire.socket.send(wire.seal(request("GET", "/")));
  expect_text(wire, "192.0.2.7 CN=ann");
}

}  // namespace
}  // namespace gyre::testing
