#include <fmt/core.h>

#include "http/random_text.hpp"
#include "net/compression.hpp"
#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

struct Signup {
  std::string name;
  std::optional<int> age;
  bool agrees = false;
  std::vector<std::string> likes = {};
};

struct Amount {
  std::size_t size;
};

struct UploadProgress {
  bool may_read = true;
  std::size_t received = 0;
  Code failure = Code::ok;
};
UploadProgress upload;

gyre::Step<std::size_t> count_lines(gyre::http::BodyStream body) {
  std::size_t lines = 0;
  for (auto piece = co_await body.read(); !piece.empty(); piece = co_await body.read()) {
    lines += std::ranges::count(piece, '\n');
  }
  co_return lines;
}

Step<std::size_t> watch_upload(http::BodyStream body) {
  try {
    for (auto piece = co_await body.read(); !piece.empty(); piece = co_await body.read()) {
      upload.received += piece.size();
      while (!upload.may_read) {
        co_await sleep(1ms);
      }
    }
  } catch (const Error& error) {
    upload.failure = error.code();
    throw;
  }
  co_return upload.received;
}

gyre::Step<std::string> list_parts(gyre::http::Multipart form) {
  std::string list;
  while (const auto part = co_await form.next()) {
    if (part->filename) {
      list += part->name + " is the file " + *part->filename + ": ";
      for (auto piece = co_await form.read(); !piece.empty(); piece = co_await form.read()) {
        list += piece;
      }
    } else if (part->name == "title") {
      list += "the title is " + co_await form.read_all(100);
    }
    list += '\n';
  }
  co_return list;
}

void body_routes(App& app) {
  upload = {};
  app.cmd("POST /lines", count_lines, {.max_body = 4'000'000'000});
  app.cmd("POST /watched", watch_upload, {.max_body = 100 * mebibyte});
  app.cmd("POST /hasty", count_lines, {.timeout = 30ms});
  app.cmd("POST /few", watch_upload, {.max_body = 1000});
  app.cmd("POST /unread", [](http::BodyStream) -> Step<> { co_return; },
          {.max_body = 9 * mebibyte});
  app.cmd("POST /relay", [](http::BodyStream body, http::ReplyStream out) -> Step<> {
    for (auto piece = co_await body.read(); !piece.empty(); piece = co_await body.read()) {
      co_await out.write(piece);
    }
  });
  app.group().use([]() -> Step<> { co_await sleep(1ms); }).cmd("POST /guarded", count_lines);
  app.cmd("POST /parts", list_parts);
  app.cmd("POST /signup", [](Signup signup) { return signup; });
  app.group("/partner")
      .use(http::Cors({{"https://partner.example"}}))
      .cmd("POST", [](const Signup& signup) { return signup.name; });
  app.cmd("POST /bytes", [](http::Body body) { return body.bytes.size(); }, {.max_body = 100'000});
  app.cmd("GET /ping", [] { return "pong"; });

  app.cmd("POST /enter", [](const Signup& form, gyre::http::ReplyHeaders headers) {
    headers.set_cookie({.name = "visitor", .value = form.name, .max_age = 24h});
    return gyre::http::Response::redirect("/welcome");
  });
  app.cmd("GET /welcome", [](gyre::http::Request request) { return request.cookie("visitor"); });
  app.cmd("GET /away", [](const Signup& to) { return http::Response::redirect(to.name, 308); });
}

std::string chunk_of(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

constexpr std::string_view in_chunks = "Transfer-Encoding: chunked\r\n";
constexpr std::string_view as_form = "Content-Type: application/x-www-form-urlencoded\r\n";

class Bodies : public ServiceTest {
 protected:
  Reply post(std::string_view target, std::string_view body, std::string_view header_lines = {}) {
    return connect().ask("POST", target, body, header_lines);
  }
};

TEST_F(Bodies, StreamedOnesStayApartInAPipeline) {
  start(body_routes);
  Client client = connect();
  client.send(request("POST", "/lines", std::string(3 * mebibyte, '\n')) +
              request("POST", "/lines") + request("POST", "/guarded", "", in_chunks) +
              chunk_of("a\n") + chunk_of("b\n") + chunk_of("") +
              request("POST", "/unread", "GET / HTTP/1.1") + request("GET", "/ping"));
  client.end_output();
  for (const char* body : {"3145728", "0", "2", "", "pong"}) {
    EXPECT_EQ(client.read_reply().body, body);
  }
  turn_until([&] { return connection_count() == 0; });
}

TEST_F(Bodies, AClientWaitsWhileItsCmdIsBehind) {
  start(body_routes);
  upload.may_read = false;
  const std::string whole = request("POST", "/watched", std::string(48 * mebibyte, 'x'));
  std::string_view rest = whole;
  Client client = connect();
  for (int idle_turns = 0; idle_turns < 20; turn()) {
    const std::size_t taken = client.try_send(rest);
    rest.remove_prefix(taken);
    idle_turns = taken == 0 ? idle_turns + 1 : 0;
  }
  EXPECT_GT(rest.size(), 8 * mebibyte);
  upload.may_read = true;
  client.send(rest);
  EXPECT_EQ(client.read_reply().body, std::to_string(48 * mebibyte));
}

TEST_F(Bodies, AReplyMayStartBeforeTheBodyEnds) {
  start(body_routes);
  Client client = connect();
  client.send(request("POST", "/relay", "", in_chunks) + chunk_of("first"));
  EXPECT_THAT(client.read_through("first"), HasSubstr("200 OK"));
  client.send(chunk_of("second") + chunk_of(""));
  EXPECT_THAT(client.read_through("0\r\n\r\n"), HasSubstr("second"));
  EXPECT_EQ(client.get("/ping").body, "pong");
}

TEST_F(Bodies, AStreamedOneIsAskedForOnlyWhenItIsRead) {
  start(body_routes);
  const std::string_view waiting = "Expect: 100-continue\r\nContent-Length: 1\r\n";
  Client client = connect();
  client.send(request("POST", "/lines", "", waiting));
  EXPECT_EQ(client.read_through("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("\n");
  EXPECT_EQ(client.read_reply().body, "1");
  EXPECT_EQ(post("/unread", "", waiting).header("connection"), "close");
  EXPECT_EQ(post("/unread", "", "Content-Length: 8000000\r\n").header("connection"), "close");
}

TEST_F(Bodies, WaitingForTheClientDoesNotUseUpTheDeadline) {
  start(body_routes);
  Client client = connect();
  client.send(request("POST", "/hasty", "", in_chunks));
  run(sleep(60ms));
  client.send(chunk_of("\n") + chunk_of(""));
  EXPECT_EQ(client.read_reply().body, "1");
}

TEST_F(Bodies, ABrokenStreamNeverLooksLikeItsEnd) {
  start(body_routes, "[http]\nbody_timeout = '200ms'");
  const auto status_after = [&](const std::string& rest, bool ends) {
    upload = {};
    Client client = connect();
    client.send(request("POST", "/few", "", in_chunks) + chunk_of("start") + rest);
    if (ends) {
      client.end_output();
    }
    const Reply reply = client.read_reply();
    EXPECT_EQ(client.read_to_end(), "");
    EXPECT_NE(upload.failure, Code::ok);
    return reply.status;
  };
  EXPECT_EQ(status_after(chunk_of(std::string(1000, 'x')), false), 413);
  EXPECT_EQ(status_after("not a size\r\n", false), 400);
  EXPECT_EQ(status_after("", true), 400);
  EXPECT_EQ(status_after("", false), 408);
  EXPECT_EQ(post("/few", "", "Content-Length: 1001\r\n").status, 413);

  upload = {};
  Client client = connect();
  client.send(request("POST", "/few", "", in_chunks) + chunk_of("start"));
  turn_until([] { return upload.received > 0; });
  client.reset();
  turn_until([&] { return upload.failure == Code::cancelled && connection_count() == 0; });
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("POST /", [](http::BodyStream) {}); }),
              HasSubstr("has to be a Step"));
}

TEST_F(Bodies, AFormBindsToTheInputStruct) {
  start(body_routes);
  EXPECT_EQ(
      post("/signup?name=query&age=3", "name=A+%26+B&agrees=on&likes=x&likes[]=y", as_form).body,
      R"({"name":"A & B","age":3,"agrees":true,"likes":["x","y"]})");
  EXPECT_THAT(post("/signup", "name=&age=", as_form).body, HasSubstr(R"("name":"")"));
  EXPECT_THAT(post("/signup", "name=a&age=old", as_form).body, HasSubstr(R"("field":"age")"));
  EXPECT_THAT(post("/signup", "age=1", as_form).body, HasSubstr(R"("field":"name")"));
  EXPECT_EQ(post("/signup", R"({"name":"a"})", as_form).status, 415);
}

TEST_F(Bodies, AnotherSitesFormNeedsCors) {
  start(body_routes);
  const std::string foreign = "Sec-Fetch-Site: cross-site\r\nOrigin: https://partner.example\r\n";
  EXPECT_EQ(post("/signup", "name=a", foreign + std::string(as_form)).status, 403);
  EXPECT_EQ(
      post("/parts", "--b--", foreign + "Content-Type: multipart/form-data; boundary=b\r\n").status,
      403);
  EXPECT_EQ(post("/partner", "name=a", foreign + std::string(as_form)).body, "a");
}

TEST_F(Bodies, MultipartIsTheSameFromABrowserAndFromDotNet) {
  start(body_routes);
  const std::string_view browser =
      "--edge\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nHoliday\r\n"
      "--edge\r\nContent-Disposition: form-data; name=\"skipped\"\r\n\r\nunread\r\n"
      "--edge\r\nContent-Disposition: form-data; name=\"photo\"; filename=\"é;%22.png\"\r\n"
      "Content-Type: image/png\r\n\r\n\r\n--edg\r\r\n"
      "--edge\r\nContent-Disposition: form-data; name=\"blank\"; "
      "filename=\"../../none\"\r\n\r\n\r\n"
      "--edge--\r\n";
  const std::string_view dot_net =
      "--edge\r\nContent-Disposition: form-data; name=title\r\n\r\nHoliday\r\n"
      "--edge\r\nContent-Disposition: form-data; name=skipped\r\n\r\nunread\r\n"
      "--edge\r\nContent-Disposition: form-data; name=photo; filename=\"=?utf-8?B?w6k=?=\"; "
      "filename*=utf-8''%C3%A9%3B%22.png\r\n\r\n\r\n--edg\r\r\n"
      "--edge\r\nContent-Disposition: form-data; name=blank; filename=none\r\n\r\n\r\n"
      "--edge--\r\n";
  const std::string expected =
      "the title is Holiday\n\nphoto is the file é;\".png: \r\n--edg\r\nblank is the file none: \n";
  Client client = connect();
  EXPECT_EQ(
      client.ask("POST", "/parts", browser, "Content-Type: multipart/form-data; boundary=edge\r\n")
          .body,
      expected);
  for (const char byte : request("POST", "/parts", dot_net,
                                 "Content-Type: multipart/form-data; boundary=\"edge\"\r\n")) {
    client.send({&byte, 1});
    turn();
  }
  EXPECT_EQ(client.read_reply().body, expected);
}

TEST_F(Bodies, MalformedMultipartIsRefusedWithItsCause) {
  start(body_routes);
  const std::string title = "--b\r\nContent-Disposition: form-data; name=title\r\n\r\n";
  std::string many;
  for (int count = 0; count <= 10'000; ++count) {
    many += "--b\r\nContent-Disposition: ;name=a\r\n\r\n\r\n";
  }
  for (const auto& [body, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {title + "cut", "before its closing boundary"},
           {title + std::string(101, 'x') + "\r\n--b--", R"(100 bytes","field":"title")"},
           {title + "\r\n--both\r\n", "holds the boundary"},
           {"--b\r\n\r\nx\r\n--b--", "no Content-Disposition"},
           {"--b\r\nX: " + std::string(9000, 'x'), "longer than 8 KiB"},
           {many, "more than 10000 parts"}}) {
    EXPECT_THAT(post("/parts", body, "Content-Type: multipart/form-data; boundary=b\r\n").body,
                HasSubstr(cause));
  }
  EXPECT_EQ(post("/parts", "a=1", as_form).status, 415);
  EXPECT_EQ(post("/parts", "x", "Content-Type: multipart/form-data\r\n").status, 400);
}

TEST_F(Bodies, CookiesComeBackAsTheyWereSet) {
  start(body_routes);
  const Reply entered = post("/enter", "name=a%3B%0D%0A%22%25%C3%A9", as_form);
  EXPECT_EQ(entered.status, 303);
  EXPECT_EQ(entered.header("location"), "/welcome");
  EXPECT_EQ(
      entered.header("set-cookie"),
      "visitor=a%3B%0D%0A%22%25%C3%A9; Path=/; Max-Age=86400; Secure; HttpOnly; SameSite=Lax");
  const auto welcome = [&](std::string_view lines) {
    return connect().ask("GET", "/welcome", "", lines);
  };
  EXPECT_EQ(welcome("Cookie: a=b; visitor=a%3B%0D%0A%22%25%C3%A9\r\n").body, "a;\r\n\"%é");
  EXPECT_EQ(welcome("Cookie: visitor\r\nCookie: visitor=\"x=y\"\r\n").body, "x=y");
  EXPECT_EQ(welcome("Cookie: visitors=1\r\n").status, 404);

  for (const http::Cookie& cookie : std::initializer_list<http::Cookie>{
           {.name = "a;b"},
           {.name = "a", .path = "/; Domain=example.org"},
           {.name = "a", .value = std::string(4096, 'x')},
           {.name = "a", .secure = false, .same_site = http::SameSite::none},
           {.name = "__Host-a", .domain = "example.org"}}) {
    EXPECT_THAT(error_from([&] { cookie.header(); }).message(), HasSubstr("the cookie"));
  }
}

TEST_F(Bodies, ARedirectEscapesItsTarget) {
  start(body_routes);
  const Reply reply = get("/away?name=/a+b%0D%0AX:%5C%2520");
  EXPECT_EQ(reply.status, 308);
  EXPECT_EQ(reply.header("location"), "/a%20b%0D%0AX:%5C%20");
  EXPECT_THAT(error_from([] { http::Response::redirect("/", 200); }).message(),
              HasSubstr("not 200"));
}

struct CodingCase {
  const char* name;
  std::string (*deflate)(std::string_view);
  std::string (*inflate)(std::string_view, std::size_t);
};
constexpr CodingCase codings[] = {{"gzip", net::gzip_deflate, net::gzip_inflate},
                                  {"zstd", net::zstd_deflate, net::zstd_inflate}};

TEST_F(Bodies, CompressedOnesInflateAsFarAsTheRoutesLimit) {
  start(body_routes);
  for (const auto& [name, deflate, inflate] : codings) {
    const std::string coded = fmt::format("Content-Encoding: {}\r\n", name);
    EXPECT_THAT(post("/signup", deflate(R"({"name":"ada"})"), coded).body, HasSubstr("ada"));
    EXPECT_EQ(post("/bytes", deflate(std::string(100'000, 'x')), coded).body, "100000");
    EXPECT_EQ(post("/bytes", deflate(std::string(100'001, 'x')), coded).status, 413);
    const std::string lines = deflate(std::string(mebibyte, '\n'));
    EXPECT_EQ(post("/lines", lines + lines, coded).body, "2097152");
    EXPECT_EQ(post("/few", deflate(std::string(1001, 'x')), coded).status, 413);
    EXPECT_THAT(post("/lines", lines.substr(0, lines.size() - 1), coded).body,
                HasSubstr("cut short"));
    EXPECT_THAT(post("/bytes", "not compressed", coded).body, HasSubstr("damaged"));
  }
  EXPECT_EQ(post("/bytes", "x", "Content-Encoding: br\r\n").status, 415);
  EXPECT_EQ(post("/bytes", "x", "Content-Encoding: identity\r\n").body, "1");
}

void packed_routes(App& app) {
  auto packed = app.group().use(gyre::http::Compression());
  packed.cmd("GET /text/{size}", [](Amount amount) { return random_text(amount.size); });
  packed.cmd("GET /stream", [](http::ReplyStream out) -> Step<> {
    out.start({.headers = {{"ETag", "\"1\""}}, .body = "start"});
    co_await out.write("");
    co_await out.write(random_text(200'000));
  });
  packed.cmd("GET /image",
             [] { return http::Response{.content_type = "image/png", .body = random_text(5000)}; });
}

TEST_F(Bodies, RepliesAreCompressedWholeOrInPieces) {
  start(packed_routes);
  Client client = connect();
  for (const auto& [name, deflate, inflate] : codings) {
    const std::string accepts = fmt::format("Accept-Encoding: {}\r\n", name);
    client.send(request("GET", "/text/500000", "", accepts) +
                request("GET", "/text/2000", "", accepts));
    for (const std::size_t size : {500'000, 2000}) {
      const Reply reply = client.read_reply();
      EXPECT_EQ(reply.header("content-encoding"), name);
      EXPECT_EQ(reply.header("vary"), "Accept-Encoding");
      EXPECT_TRUE(inflate(reply.body, mebibyte) == random_text(size));
    }
    EXPECT_EQ(client.ask("HEAD", "/stream", "", accepts).header("content-encoding"), name);
    const Reply streamed = client.ask("GET", "/stream", "", accepts);
    EXPECT_EQ(streamed.header("etag"), "W/\"1\"");
    EXPECT_TRUE(inflate(streamed.body, mebibyte) == "start" + random_text(200'000));
  }
}

TEST_F(Bodies, TheCodingFollowsTheClientAndTheContent) {
  start(packed_routes);
  const auto coding_for = [&](std::string_view target, const std::string& accepted) {
    return connect()
        .ask("GET", target, "", "Accept-Encoding: " + accepted + "\r\n")
        .header("content-encoding");
  };
  EXPECT_EQ(coding_for("/text/2000", "gzip, deflate, br, zstd"), "zstd");
  EXPECT_EQ(coding_for("/text/2000", "zstd;q=0.5, GZIP"), "gzip");
  EXPECT_EQ(coding_for("/text/2000", "*"), "gzip");
  EXPECT_EQ(coding_for("/text/2000", "gzip; q=0, br"), "(absent)");
  EXPECT_EQ(coding_for("/text/1023", "gzip"), "(absent)");
  EXPECT_EQ(coding_for("/image", "gzip"), "(absent)");
  EXPECT_EQ(get("/text/2000").body, random_text(2000));
}

TEST_F(Bodies, TheAccessLogHasALineForEachRequest) {
  const LogCapture log;
  start(body_routes, "[http]\naccess_log = true");
  Client client = connect();
  client.ask("GET", "/ping?token=hidden", "", "User-Agent: a \"b\"\r\n");
  client.get("/nowhere");
  client.send("nonsense\r\n\r\n");
  client.read_to_end();
  Client leaving = connect();
  leaving.send(request("POST", "/few", "", in_chunks) + chunk_of("start"));
  turn_until([] { return upload.received > 0; });
  leaving.reset();
  turn_until([] { return upload.failure == Code::cancelled; });

  const std::string lines = log.text();
  EXPECT_THAT(
      lines,
      HasSubstr(R"("client":"127.0.0.1","method":"GET","path":"/ping","status":200,"bytes":4)"));
  EXPECT_THAT(lines, HasSubstr(R"("user_agent":"a \"b\"")"));
  EXPECT_THAT(lines, HasSubstr(R"("path":"/nowhere","status":404)"));
  EXPECT_THAT(lines, HasSubstr(R"("path":"","status":400)"));
  EXPECT_THAT(lines, HasSubstr(R"("path":"/few","status":499)"));
  EXPECT_THAT(lines, Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace gyre::testing
