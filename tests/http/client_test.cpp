#include <fmt/core.h>

#include <deque>

#include <gyre/http_client.hpp>
#include <gyre/net.hpp>

#include "http/client_engine.hpp"
#include "net/compression.hpp"
#include "support/authority.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

namespace gyre::testing {
namespace {

struct Book {
  std::string title;
  int pages = 0;
};

struct Shelf {
  http::Client books;  // [http_client.books]

  Step<std::optional<Book>> operator()(Book wanted) const {
    co_return co_await books.get<std::optional<Book>>({"/books/{}", wanted.title});
  }
};

struct Detour {
  int status = 302;
  std::string to;
};

std::string describe_request(http::Request request, http::Body body) {
  std::string text = fmt::format("{} {}?{}\n", request.method(), request.path(), request.query());
  for (const auto& [name, value] : request.headers()) {
    text += fmt::format("{}: {}\n", name, value);
  }
  return text + "\n" + std::string(body.bytes);
}

std::size_t pieces_served = 0;

void library_module(App& app) {
  app.cmd("/mirror/{*rest}", describe_request, {.max_body = 50'000'000});
  app.cmd("GET /books/{title}", [](const Book& book) {
    return book.title == "none" ? std::nullopt : std::optional(Book{book.title, 7});
  });
  app.cmd("POST /books", [](const Book& book) { return Book{book.title, book.pages + 1}; });
  app.cmd("DELETE /books/{title}", [](const Book& /*book*/) {});
  app.cmd("/detour", [](const Detour& detour, http::Body /*body*/) {
    return http::Response{
        .status = detour.status, .headers = {{"Location", detour.to}}, .body = "x"};
  });
  app.cmd("GET /circle",
          [] { return http::Response{.status = 302, .headers = {{"Location", "circle"}}}; });
  app.cmd("GET /slow", []() -> Step<> { co_await sleep(patience); });
  app.cmd("PUT /small", [](http::Body body) { return body.bytes.size(); }, {.max_body = 10});
  app.cmd("GET /large", [](http::ReplyStream out) -> Step<> {
    for (pieces_served = 0; pieces_served < 1000; ++pieces_served) {
      co_await out.write(std::string(64'000, 'x'));
    }
  });
}

Step<std::size_t> count_bytes(http::Client client) {
  http::Download download = co_await client.open({.target = "/large"});
  std::size_t total = 0;
  for (std::string piece; !(piece = co_await download.read()).empty();) {
    total += piece.size();
  }
  co_return total;
}

std::function<Step<std::string>()> repeat(std::string piece, int& left) {
  return [piece = std::move(piece), &left]() -> Step<std::string> {
    co_return left-- > 0 ? piece : "";
  };
}

std::string sized(std::string_view body, std::string_view header_lines = "") {
  return fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", header_lines, body.size(),
                     body);
}

class HttpClient : public ServiceTest {
 protected:
  std::string url() { return "http://" + address().to_string(); }

  http::Client client_of(const std::string& base, http::ClientOptions options = {}) {
    options.url.emplace(base);
    return http::Client(options);
  }

  http::Client begin(const http::ClientOptions& options = {}) {
    start(library_module);
    return client_of(url(), options);
  }

  /// A server for what Gyre's own would never send. It gives the replies in order, one for each
  /// request's head, and closes after one that ends in "<close>".
  std::string script(std::deque<std::string> replies, net::ListenOptions options = {}) {
    const bool is_tls = options.tls.has_value();
    net::Listener& listener = listeners_.emplace_back("0", std::move(options));
    auto& left = scripts_.emplace_back(std::move(replies));
    servers_.push_back(launch(loop, net::serve(listener, [this, &left](net::Socket socket) {
                                return play(std::move(socket), left);
                              })));
    return (is_tls ? "https://" : "http://") + listener.address().to_string();
  }

  Error failure_with(std::string reply, const http::ClientOptions& options = {}) {
    const http::Client client = client_of(script({std::move(reply)}), options);
    return error_of(client.get("/a?key=hidden"));
  }

  std::vector<std::string> heard;
  int accepted = 0;

 private:
  Step<> play(net::Socket socket, std::deque<std::string>& replies) {
    ++accepted;
    for (std::string head; !(head = co_await socket.read()).empty();) {
      if (replies.empty()) {
        break;
      }
      heard.push_back(head);
      const std::string reply = std::move(replies.front());
      replies.pop_front();
      co_await socket.write(reply.substr(0, reply.find("<close>")));
      if (reply.ends_with("<close>")) {
        break;
      }
    }
  }

  std::deque<net::Listener> listeners_;
  std::deque<std::deque<std::string>> scripts_;
  Crowd servers_;
};

TEST_F(HttpClient, StructsGoOutAndComeBackOnOneConnection) {
  const http::Client client = begin();
  EXPECT_EQ(run(client.post<Book>("/books", Book{"Emma", 1})).pages, 2);
  EXPECT_EQ(run(client.get<Book>({"/books/{}", "a/b?c d"})).title, "a/b?c d");
  EXPECT_FALSE(run(client.get<std::optional<Book>>("/books/none")));
  run(client.remove<void>("/books/Emma"));
  const http::ClientReply head = run(client.send({.method = "HEAD", .target = "/books/Emma"}));
  EXPECT_EQ(head.header("CONTENT-type"), "application/json");
  EXPECT_EQ(head.body, "");
  EXPECT_EQ(run(client.get("/nothing")).status, 404);
  EXPECT_EQ(connection_count(), 1U);

  const Error missing = error_of(client.get<Book>("/books/none?key=hidden"));
  EXPECT_EQ(missing.code(), Code::internal);
  EXPECT_THAT(missing.message(), HasSubstr("/books/none answered 404"));
  const Error unfit = error_of(client.get<Detour>("/books/Emma"));
  EXPECT_EQ(unfit.code(), Code::internal);
  EXPECT_THAT(unfit.message(), HasSubstr("to: is required"));
}

TEST_F(HttpClient, AHandleTakesItsTableAndKeepsItsConnectionThroughASwap) {
  const std::string book = sized(R"({"title":"Emma","pages":3})");
  const auto module = [](App& app) { app.cmd<Shelf>("GET /shelf/{title}"); };
  start(module, fmt::format("[http_client.books]\nurl = '{}/v1/?key=1'\ntoken = 'sesame'\n"
                            "headers.X-Team = 'blue'\n",
                            script({book, book})));
  EXPECT_EQ(get("/shelf/a%20b").body, R"({"title":"Emma","pages":3})");
  EXPECT_THAT(heard.at(0), HasSubstr("GET /v1/books/a%20b?key=1 HTTP/1.1\r\nHost: 127.0.0.1:"));
  EXPECT_THAT(heard.at(0), HasSubstr("Authorization: Bearer sesame\r\nX-Team: blue\r\n"));
  swap_to(module);
  EXPECT_EQ(get("/shelf/b").status, 200);
  EXPECT_EQ(accepted, 1);
  EXPECT_EQ(get("/shelf/%2e%2e").status, 400);
}

TEST_F(HttpClient, BadSettingsRefuseTheModule) {
  const auto refusal = [&](std::string_view lines) {
    return refusal_of([](App& app) { app.cmd<Shelf>("GET /shelf/{title}"); },
                      fmt::format("[http_client.books]\n{}", lines));
  };
  EXPECT_THAT(refusal("url = 'ftp://a'"), HasSubstr("http_client.books: expected a url"));
  EXPECT_THAT(refusal("token = 'a'"), HasSubstr("they need url"));
  EXPECT_THAT(refusal("url = 'http://a'\ntls.ca = 'ca.pem'"), HasSubstr("start with \"https\""));
  EXPECT_THAT(refusal("url = 'http://u:p@a'\ntoken = 'a'"), HasSubstr("given twice"));
  EXPECT_THAT(refusal(R"(headers.A = "a\nb")"), HasSubstr("control character"));
  EXPECT_THAT(refusal("pool_size = 0"), HasSubstr("above 0"));
}

TEST_F(HttpClient, TextCannotForgeAHeaderOrARequestOrChangeTheServer) {
  const http::Client client = begin();
  const auto problem = [&](http::ClientRequest request) {
    return error_of(client.send(std::move(request))).message();
  };
  EXPECT_THAT(problem({.target = "/a HTTP/1.1\r\nA: b"}), HasSubstr("the target holds a space"));
  EXPECT_THAT(problem({.target = "@localhost/"}), HasSubstr("has to start with"));
  EXPECT_THAT(problem({.target = url()}), HasSubstr("has to start with"));
  EXPECT_THAT(problem({.method = "GET /"}), HasSubstr("not a method"));
  EXPECT_THAT(problem({.headers = {{"A", "b\r\nC: d"}}}), HasSubstr("control character"));
  EXPECT_THAT(problem({.headers = {{"A: b", "c"}}}), HasSubstr("not a header name"));
  EXPECT_THAT(problem({.headers = {{"content-length", "1"}}}), HasSubstr("written by Gyre"));
  EXPECT_THAT(problem({.content_type = "a\nb"}), HasSubstr("control character"));
  EXPECT_EQ(connection_count(), 0U);

  EXPECT_EQ(http::Target("/{}?a={}&b={}&c={}", 1, "x&y=\r\n", true, "").text(),
            "/1?a=x%26y%3D%0D%0A&b=true&c=");
  EXPECT_THAT(error_from([] { http::Target("/{}/{}", 1); }).message(), HasSubstr("needs one"));

  const http::Client anywhere(http::ClientOptions{});
  EXPECT_EQ(run(anywhere.get(url() + "/books/a#part")).status, 200);
  EXPECT_THAT(error_of(anywhere.get("/books/a")).message(), HasSubstr("whole http or https URL"));
}

TEST_F(HttpClient, RedirectsAreFollowedAsTheirStatusSaysUpToABound) {
  const http::Client client = begin({.max_redirects = 3});
  const auto post_by = [&](int status) {
    return run(client.post({"/detour?status={}&to={}", status, "mirror/./a/../b c?d"}, 12));
  };
  EXPECT_THAT(post_by(303).body, ::testing::StartsWith("GET /mirror/b%20c?d"));
  EXPECT_THAT(post_by(302).body, Not(HasSubstr("Content-")));
  const http::ClientReply kept = post_by(307);
  EXPECT_THAT(kept.body, ::testing::MatchesRegex("POST /mirror/b%20c.*\n\n12"));
  EXPECT_EQ(kept.url(), url() + "/mirror/b%20c?d");
  EXPECT_EQ(connection_count(), 1U);

  EXPECT_THAT(error_of(client.get("/circle")).message(), HasSubstr("more than 3 times"));
  EXPECT_THAT(error_of(client.get("/detour?to=file:///a")).message(), HasSubstr("other than"));
  const http::Client manual = client_of(url(), {.max_redirects = 0});
  EXPECT_EQ(run(manual.get("/circle")).status, 302);
  int left = 1;
  EXPECT_EQ(
      run(client.send({"PUT", "/detour?status=307&to=/mirror/", {}, "", "", repeat("a", left)}))
          .status,
      307);
}

TEST_F(HttpClient, NoCredentialFollowsARedirectToAnotherOrigin) {
  const http::Client client =
      begin({.token = Secret("secret1"), .headers = {{"X-Key", Secret("secret2")}}});
  const std::vector<http::Header> headers{{"Cookie", "secret3"}, {"Accept", "text/plain"}};
  const std::string home = run(client.send({"GET", "/detour?to=/mirror/", headers})).body;
  EXPECT_THAT(home, ::testing::MatchesRegex(".*secret1.*secret2.*secret3.*"));

  const std::string other =
      script({fmt::format("HTTP/1.1 302 \r\nLocation: {}/mirror/\r\n\r\n", url())});
  const std::string back = run(client.send({"GET", {"/detour?to={}", other}, headers})).body;
  EXPECT_THAT(heard.at(0), HasSubstr("Accept: text/plain"));
  EXPECT_THAT(heard.at(0) + back, Not(HasSubstr("secret")));
}

TEST_F(HttpClient, TlsIsVerifiedAndNeverGivenUp) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("server");
  const auto moved = [](const std::string& to) {
    return fmt::format("HTTP/1.1 302 \r\nLocation: {}\r\nContent-Length: 0\r\n\r\n", to);
  };
  const net::ListenOptions mutual{
      net::TlsServer({.cert = pair.cert, .key = pair.key, .client_ca = authority.certificate()})};
  const std::string secure = script(
      {sized("hello"), moved(script({sized("plain")})), moved(script({sized("other")}, mutual))},
      mutual);
  const net::TlsClientOptions tls{authority.certificate(), authority.issue("client")};

  const http::Client doubting = client_of(secure);
  EXPECT_THAT(error_of(doubting.get("/")).message(), HasSubstr("certificate"));
  const http::Client mistaken = client_of(secure, {.tls = tls, .server_name = "other"});
  EXPECT_THAT(error_of(mistaken.get("/")).message(), HasSubstr("mismatch"));
  const http::Client client = client_of(secure, {.tls = tls});
  EXPECT_EQ(run(client.get("/")).body, "hello");
  EXPECT_THAT(error_of(client.get("/")).message(), HasSubstr("from https to http"));
  // The other origin is not shown the client's certificate, and so refuses.
  EXPECT_EQ(error_of(client.get("/")).code(), Code::unavailable);
  EXPECT_EQ(heard.size(), 3U);
}

TEST_F(HttpClient, ADownloadHoldsItsServerBack) {
  const http::Client client = begin({.max_body = {1000}, .pool_size = 1});
  EXPECT_EQ(run(count_bytes(client)), 64'000'000U);
  {
    http::Download download = run(client.open({.target = "/large"}));
    EXPECT_FALSE(run(download.read()).empty());
    for (int turns = 0; turns < 300; ++turns) {
      turn();
    }
    EXPECT_LT(pieces_served, 500U);
  }
  EXPECT_EQ(run(client.get<Book>("/books/a")).pages, 7);
  EXPECT_THAT(error_of(client.get("/large")).message(), HasSubstr("longer than max_body"));
}

TEST_F(HttpClient, AnUploadIsChunkedOrSizedAndStopsWhenItIsRefused) {
  const http::Client client = begin();
  int left = 3;
  http::ClientRequest upload{.method = "PUT", .target = "/mirror/", .source = repeat("ab", left)};
  EXPECT_THAT(run(client.send(upload)).body, ::testing::EndsWith("chunked\n\nababab"));
  left = 2;
  upload.source_size = 4;
  EXPECT_THAT(run(client.send(upload)).body, ::testing::EndsWith("Content-Length: 4\n\nabab"));
  EXPECT_EQ(connection_count(), 1U);
  for (const int count : {1, 3}) {
    left = count;
    EXPECT_THAT(error_of(client.send(upload)).message(), HasSubstr("but source_size is 4"));
  }

  left = 10'000;
  EXPECT_EQ(run(client.send({.method = "PUT",
                             .target = "/small",
                             .source = repeat(std::string(64'000, 'x'), left)}))
                .status,
            413);
  EXPECT_GT(left, 0);
  EXPECT_EQ(
      run(client.send({.method = "PUT", .target = "/small", .body = std::string(5'000'000, 'x')}))
          .status,
      413);
}

TEST_F(HttpClient, CompressedRepliesAreInflatedUpToTheCap) {
  const std::string plain(300'000, 'a');
  for (const auto& [name, pack] :
       {std::pair{"gzip", &net::gzip_deflate}, {"zstd", &net::zstd_deflate}}) {
    const std::string coding = fmt::format("Content-Encoding: {}\r\n", name);
    const std::string packed = pack(plain);
    const http::Client client = client_of(
        script({sized(packed + pack("b"), coding), sized(packed, coding), sized("", coding)}));
    EXPECT_TRUE(run(client.get("/")).body == plain + "b");
    EXPECT_EQ(run(client.send({.headers = {{"Accept-Encoding", name}}})).body, packed);
    EXPECT_EQ(run(client.get("/")).body, "");

    EXPECT_THAT(failure_with(sized(packed, coding), {.max_body = {299'999}}).message(),
                HasSubstr("longer than max_body"));
    EXPECT_THAT(failure_with(sized(packed.substr(0, packed.size() - 1), coding)).message(),
                HasSubstr("cut short"));
    EXPECT_THAT(failure_with(sized("not packed", coding)).message(), HasSubstr("damaged"));
    const http::Client bombed =
        client_of(script({sized(pack(std::string(8'000'000, 'a')), coding)}), {.max_body = {1000}});
    EXPECT_THAT(error_of(count_bytes(bombed)).message(), HasSubstr("inflates more than"));
  }
  const http::Client client = begin();
  EXPECT_THAT(run(client.get("/mirror/")).body, HasSubstr("Accept-Encoding: gzip, zstd\n"));
  EXPECT_THAT(run(client.send({"GET", "/mirror/", {{"Range", "bytes=1-"}}})).body,
              Not(HasSubstr("gzip")));
  EXPECT_THAT(failure_with(sized("a", "Content-Encoding: br\r\n")).message(), HasSubstr("\"br\""));
}

TEST_F(HttpClient, AStaleConnectionIsRetriedOnlyWhereThatIsSafe) {
  const http::Client client =
      client_of(script({sized("1"), "<close>", sized("2"), "<close>", sized("3"), "HTTP/1.<close>",
                        "<close>", sized("4"), "<close>", "<close>"}));
  EXPECT_EQ(run(client.get("/")).body, "1");
  EXPECT_EQ(run(client.put("/", 1)).body, "2");
  EXPECT_EQ(error_of(client.post("/", 1)).code(), Code::outcome_unknown);
  EXPECT_EQ(run(client.get("/")).body, "3");
  EXPECT_EQ(error_of(client.get("/after-some-reply")).code(), Code::unavailable);
  EXPECT_EQ(error_of(client.get("/on-a-new-connection")).code(), Code::unavailable);
  EXPECT_EQ(run(client.get("/")).body, "4");
  EXPECT_EQ(error_of(client.get("/only-once")).code(), Code::unavailable);
  EXPECT_EQ(heard.size(), 10U);
}

TEST_F(HttpClient, EveryFramingIsReadAndOnlyACleanConnectionIsKept) {
  const std::string chunked =
      "HTTP/1.1 103 Early\r\nLink: a\r\n\r\nHTTP/1.1 200\r\nTransfer-Encoding: "
      "chunked\r\n\r\n1;x\r\na\r\n0\r\nT: 1\r\n\r\n";
  const http::Client client = client_of(script({
      chunked,
      "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n",
      sized("b") + sized("stray"),
      sized("c", "Connection: close\r\n"),
      "HTTP/1.0 200 OK\r\n\r\nd<close>",
  }));
  std::string bodies;
  for (int count = 0; count < 5; ++count) {
    bodies += run(client.get("/")).body;
  }
  EXPECT_EQ(bodies, "abcd");
  EXPECT_EQ(accepted, 3);
}

TEST_F(HttpClient, AMalformedReplyFailsByItsCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"SSH-2.0-OpenSSH\r\n", "does not start with"},
      {"HTTP/1.1 2000 OK\r\n\r\n", "does not start with"},
      {sized("a", "Content-Length: 1\r\n"), "given twice"},
      {sized("a", "Transfer-Encoding: chunked\r\n"), "both given"},
      {sized("a", "A: b\r\n c\r\n"), "a name and a colon"},
      {sized("a", "A: " + std::string(70'000, 'b') + "\r\n"), "too long"},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nz\r\n", "hexadecimal"},
      {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\na<close>", "cut short"},
      {"HTTP/1.1 101 \r\n\r\n", "without being asked"},
  };
  for (const auto& [reply, cause] : cases) {
    const Error error = failure_with(reply);
    EXPECT_EQ(error.code(), Code::unavailable);
    EXPECT_THAT(error.message(), HasSubstr(cause));
    EXPECT_THAT(error.message(), Not(HasSubstr("hidden")));
  }
}

TEST_F(HttpClient, ACallEndsAtItsCallersDeadlineOrWhenTheServerIsSilent) {
  const http::Client client = begin({.pool_size = 1});
  EXPECT_EQ(error_of(timeout(20ms, client.get("/slow"))).code(), Code::deadline_exceeded);
  EXPECT_EQ(run(client.get<Book>("/books/a")).pages, 7);
  const http::Client hasty = client_of(url(), {.timeout = 20ms});
  const Error silence = error_of(hasty.get("/slow"));
  EXPECT_EQ(silence.code(), Code::deadline_exceeded);
  EXPECT_THAT(silence.message(), HasSubstr("silent for 20ms"));
}

TEST_F(HttpClient, CallersThatAreCancelledOrDestroyedNeverMixUpReplies) {
  const http::Client client = begin({.pool_size = 3});
  int answered = 0;
  const auto ask = [&](int number) -> Step<> {
    EXPECT_EQ((co_await client.get<Book>({"/books/{}", number})).title, std::to_string(number));
    ++answered;
  };
  std::mt19937 random(1);
  Crowd crowd;
  for (int number = 0; number < 300; ++number) {
    crowd.push_back(launch(loop, ask(number)));
    disturb(loop, crowd, random);
    disturb(loop, crowd, random);
  }
  turn_until([&] { return have_finished(crowd); });
  EXPECT_GT(answered, 0);
}

TEST_F(HttpClient, AnUpgradeGivesTheSocketWithWhatFollowedTheHead) {
  const http::Client client =
      client_of(script({sized("no"), "HTTP/1.1 101 \r\nUpgrade: talk\r\n\r\nfirst", "second"}));
  const http::Upgraded refused = run(client.engine().upgrade({}, "talk"));
  EXPECT_FALSE(refused.socket);
  EXPECT_EQ(refused.reply.body, "no");
  http::Upgraded upgraded = run(client.engine().upgrade({}, "talk"));
  EXPECT_THAT(heard.at(1), HasSubstr("Connection: Upgrade\r\nUpgrade: talk\r\n"));
  run(upgraded.socket.value().write("more"));
  EXPECT_EQ(run(upgraded.socket->read_exactly(11)), "firstsecond");
}

}  // namespace
}  // namespace gyre::testing
