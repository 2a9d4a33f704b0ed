#include <filesystem>

#include "net/net_test.hpp"
#include "support/authority.hpp"
#include "support/process.hpp"

namespace gyre::testing {
namespace {

class Tls : public NetTest {
 protected:
  net::TlsServerOptions server_options() const { return {.cert = pair.cert, .key = pair.key}; }
  net::TlsClientOptions client_options() const { return {.ca = authority.certificate()}; }

  std::string serve_tls(const net::TlsServer& server, net::ConnectionHandler handler = echo) {
    return serve(std::move(handler), {.tls = server});
  }

  /// What the client sees, after an exchange that shows that the server has accepted it too.
  net::TlsInfo visit(const std::string& target, const net::TlsClient& client,
                     std::optional<std::string> name = {}) {
    net::Socket socket = run(net::connect(target, {.tls = client, .server_name = std::move(name)}));
    run(socket.write("ping"));
    EXPECT_EQ(run(socket.read_exactly(4)), "ping");
    return *socket.tls();
  }

  std::string refusal(const std::string& target, const net::TlsClientOptions& options,
                      std::optional<std::string> name = {}) {
    return error_from([&] { visit(target, net::TlsClient(options), name); }).message();
  }

  std::string run_openssl(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "openssl");
    Process openssl(arguments, [] { std::freopen("/dev/null", "r", stdin); });
    turn_until([&] { return openssl.has_ended(); });
    return openssl.output();
  }

  Authority authority;
  net::KeyPair pair = authority.issue("first");
};

TEST_F(Tls, ClientsCheckTheChainAndTheNameUnlessToldNotTo) {
  const std::string target = serve_tls(net::TlsServer(server_options()));
  const net::TlsInfo info = visit(target, net::TlsClient(client_options()));
  EXPECT_EQ(info.version, "TLSv1.3");
  EXPECT_EQ(info.peer_subject, "CN=first");
  EXPECT_EQ(visit(target, net::TlsClient(client_options()), "localhost").server_name, "localhost");

  EXPECT_THAT(refusal(target, {}), HasSubstr("certificate verify failed"));
  EXPECT_THAT(refusal(target, client_options(), "first"), HasSubstr("hostname mismatch"));
  EXPECT_THAT(refusal(target, client_options(), "127.0.0.2"), HasSubstr("IP address mismatch"));
  EXPECT_THAT(refusal(target, client_options(), ""), HasSubstr("server_name"));
  EXPECT_EQ(visit(target, net::TlsClient({.insecure_skip_verify = true})).peer_subject,
            std::nullopt);
}

TEST_F(Tls, ServersSpeakOnlyVersions12And13WithStrongCiphers) {
  const std::string target = serve_tls(net::TlsServer(server_options()));
  const auto cipher_with = [&](const char* version, const char* ciphers) {
    return run_openssl({"s_client", "-brief", "-connect", target, version, "-cipher", ciphers});
  };
  EXPECT_THAT(cipher_with("-tls1_3", "ALL"), HasSubstr("TLS_AES_128_GCM_SHA256"));
  EXPECT_THAT(cipher_with("-tls1_2", "ALL"), HasSubstr("ECDHE-ECDSA-AES128-GCM-SHA256"));
  EXPECT_THAT(cipher_with("-tls1_2", "ALL:!AESGCM:!CHACHA20"),
              HasSubstr("alert handshake failure"));
  EXPECT_THAT(cipher_with("-tls1_1", "ALL:@SECLEVEL=0"), HasSubstr("alert protocol version"));
}

TEST_F(Tls, ClientsTalkToOpensslsOwnServer) {
  const std::string target = net::Listener("0").address().to_string();
  const Process server({"openssl", "s_server", "-accept", target, "-rev", "-tls1_2", "-cert",
                        pair.cert.text, "-key", pair.key.text});
  wait_until([&] { return server.output().contains("ACCEPT"); });
  net::Pipe lines(run(net::connect(target, {.tls = net::TlsClient(client_options())})),
                  net::Lines{});
  run(lines.send("stressed"));
  EXPECT_EQ(run(lines.receive()), "desserts");
  EXPECT_EQ(lines.socket().tls()->version, "TLSv1.2");
}

TEST_F(Tls, ServersChooseTheCertificateByNameAndTheProtocolByTheirOwnOrder) {
  net::TlsServerOptions options = server_options();
  options.more = {authority.issue("second", "DNS:*.shop.test")};
  options.alpn = {"new", "old"};
  const std::string target = serve_tls(net::TlsServer(options));
  const net::TlsClient client({.ca = authority.certificate(), .alpn = {"old", "new"}});
  EXPECT_EQ(visit(target, client, "www.shop.test").peer_subject, "CN=second");
  EXPECT_EQ(visit(target, client).peer_subject, "CN=first");
  EXPECT_EQ(visit(target, client).alpn, "new");
  EXPECT_EQ(visit(target, net::TlsClient(client_options())).alpn, "");
  EXPECT_THAT(refusal(target, {.ca = authority.certificate(), .alpn = {"other"}}),
              HasSubstr("no application protocol"));
}

TEST_F(Tls, ServersCanDemandAClientCertificate) {
  net::TlsServerOptions options = server_options();
  options.client_ca = authority.certificate();
  std::optional<std::string> subject;
  const auto note = [&](net::Socket socket) {
    subject = socket.tls()->peer_subject;
    return echo(std::move(socket));
  };
  const std::string strict = serve_tls(net::TlsServer(options), note);
  options.client_cert_optional = true;
  const std::string lenient = serve_tls(net::TlsServer(options), note);
  const Authority stranger;
  const net::TlsClientOptions impostor{authority.certificate(), stranger.issue("ann")};

  visit(strict, net::TlsClient({authority.certificate(), authority.issue("ann")}));
  EXPECT_EQ(subject, "CN=ann");
  EXPECT_THAT(refusal(strict, client_options()), HasSubstr("certificate required"));
  EXPECT_THAT(refusal(strict, impostor), HasSubstr("alert"));
  EXPECT_THAT(refusal(lenient, impostor), HasSubstr("alert"));
  visit(lenient, net::TlsClient(client_options()));
  EXPECT_EQ(subject, std::nullopt);
}

TEST_F(Tls, SessionsResumeOnAnyServerWithTheSameSecretAndTheSameRules) {
  const auto server = [&](const net::TlsServerOptions& options, const char* secret) {
    return serve_tls(net::TlsServer(options, net::TlsCredentials::read(options), secret));
  };
  const net::TlsClient client(client_options());
  EXPECT_FALSE(visit(server(server_options(), "one"), client).is_resumed);
  EXPECT_TRUE(visit(server(server_options(), "one"), client).is_resumed);
  EXPECT_TRUE(visit(server(server_options(), "one"), client).is_resumed);
  EXPECT_FALSE(visit(server(server_options(), "two"), client).is_resumed);

  net::TlsServerOptions strict = server_options();
  strict.client_ca = authority.certificate();
  EXPECT_THAT(error_from([&] { visit(server(strict, "two"), client); }).message(),
              HasSubstr("certificate required"));
}

TEST_F(Tls, AReloadTakesAGoodPairAndKeepsTheOldOneOverABadOne) {
  const net::TlsServer server(server_options());
  const std::string target = serve_tls(server);
  const auto subject = [&] { return visit(target, net::TlsClient(client_options())).peer_subject; };
  net::Socket held = run(net::connect(target, {.tls = net::TlsClient(client_options())}));

  const net::KeyPair next = authority.issue("next");
  std::filesystem::rename(next.cert.text, pair.cert.text);
  EXPECT_THAT(error_from([&] { server.reload(); }).message(),
              HasSubstr("first.key is not the key"));
  EXPECT_EQ(subject(), "CN=first");
  std::filesystem::rename(next.key.text, pair.key.text);
  server.reload();
  EXPECT_EQ(subject(), "CN=next");
  run(held.write("old"));
  EXPECT_EQ(run(held.read()), "old");
}

TEST_F(Tls, ABadFileIsNamed) {
  const TemporaryFolder folder;
  const auto problem = [](const Path& cert, const Path& key) {
    return error_from([&] { const net::TlsServer server({.cert = cert, .key = key}); }).message();
  };
  EXPECT_THAT(problem({"/absent.pem"}, pair.key), HasSubstr("cannot read /absent.pem"));
  EXPECT_THAT(problem({folder.write("der", "0\x82")}, pair.key),
              HasSubstr("der is not a PEM file"));
  EXPECT_THAT(problem(pair.key, pair.key), HasSubstr("holds no certificate"));
  EXPECT_THAT(problem(pair.cert, pair.cert), HasSubstr("holds no private key"));
  const std::string pem = read_file(pair.cert.text);
  EXPECT_THAT(problem({folder.write("cut", pem + pem.substr(0, 200))}, pair.key),
              HasSubstr("damaged"));
}

TEST_F(Tls, CanStartOnALiveConnectionWithoutLettingPlainTextThrough) {
  const net::TlsServer server(server_options());
  const std::string target = serve([&](net::Socket socket) -> Step<> {
    net::Pipe lines(std::move(socket), net::Lines{});
    co_await lines.receive();
    co_await lines.send("go ahead");
    lines.socket().push(server.filter());
    co_await lines.send("got " + (co_await lines.receive()).value_or(""));
  });
  net::Pipe lines(run(net::connect(target)), net::Lines{});
  run(lines.send("STARTTLS"));
  EXPECT_EQ(run(lines.receive()), "go ahead");
  lines.socket().push(net::TlsClient(client_options()).filter("localhost"));
  run(lines.send("secret"));
  EXPECT_EQ(run(lines.receive()), "got secret");

  Client injector = raw_client(target);
  injector.send("STARTTLS\ninjected\n");
  EXPECT_THAT(injector.read_to_end(), Not(HasSubstr("got")));
}

TEST_F(Tls, PlainTextAndAResetNeverPassForAHandshake) {
  for (int turns = 0; turns < 8; ++turns) {
    auto [client, server] = connect_pair();
    run(server.write("go\n" + std::string(200'000, '\n')));
    net::Pipe lines(std::move(client), net::Lines{});
    EXPECT_EQ(run(lines.receive()), "go");
    for (int count = 0; count < turns; ++count) {
      turn();
    }
    server.reset();
    loop.turn(loop.now());
    error_from([&] {
      lines.socket().push(net::TlsClient(client_options()).filter("localhost"));
      run(lines.socket().handshake());
    });
  }
}

TEST_F(Tls, AServerThatDoesNotSpeakItFailsTheConnect) {
  const net::ConnectOptions options{.tls = net::TlsClient(client_options())};
  const auto hang_up = [](net::Socket socket) -> Step<> { co_await socket.read(); };
  const auto babble = [](net::Socket socket) -> Step<> {
    co_await socket.write("HTTP/1.1 400 Bad\r\n");
  };
  EXPECT_THAT(error_of(net::connect(serve(hang_up), options)).message(),
              HasSubstr("during the handshake"));
  EXPECT_THAT(error_of(net::connect(serve(babble), options)).message(),
              HasSubstr("wrong version number"));
}

TEST_F(Tls, ReadingToTheEndTellsATrueEndFromACutOne) {
  for (const bool is_polite : {true, false}) {
    net::Listener listener("0", {.tls = net::TlsServer(server_options())});
    const auto serve_one = [&]() -> Step<> {
      net::Socket socket = co_await listener.accept();
      co_await socket.read();
      co_await socket.write("whole?");
      co_await socket.read();
    };
    auto server = launch(loop, serve_one());
    // A relay, which can end the stream without the server's close_notify.
    auto [near, far] = connect_pair();
    net::Socket upstream = run(net::connect(listener.address().to_string()));
    const auto copy = [](net::Socket& from, net::Socket& to) -> Step<> {
      for (std::string bytes; !(bytes = co_await from.read()).empty();) {
        co_await to.write(bytes);
      }
    };
    const auto relay = launch(loop, all(copy(far, upstream), copy(upstream, far)));
    near.push(net::TlsClient(client_options()).filter("localhost"));
    run(near.write("ask"));
    EXPECT_EQ(run(near.read_exactly(5)), "whole");
    if (is_polite) {
      server.reset();
      EXPECT_EQ(run(near.read_to_end()), "?");
    } else {
      far.end_output();
      EXPECT_THAT(error_of(near.read_to_end()).message(), HasSubstr("truncated"));
    }
  }
}

}  // namespace
}  // namespace gyre::testing
