#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "http/random_text.hpp"
#include "net/compression.hpp"
#include "support/service_test.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

struct Report {
  gyre::http::Files site;  // [files.site]

  struct Request {
    std::string name;
  };

  gyre::Step<> operator()(Request request, gyre::http::ReplyStream out,
                          gyre::http::ReplyHeaders headers) const {
    headers.set("Cache-Control", "private");
    co_await site.send(out, request.name + ".txt");
  }
};

void file_routes(App& app) {
  app.cmd("GET /site/{*path}", gyre::http::Files("site"));
  app.cmd<Report>("GET /report");
  app.group("/packed").use(http::Compression()).cmd("GET /{*path}", http::Files("site"));
}

class ServedFiles : public ServiceTest {
 protected:
  ServedFiles() {
    folder.write("secret.txt", "secret");
    folder.write("root/digits.txt", "0123456789");
    start(file_routes,
          fmt::format("[files.site]\nroot = '{}'\ntypes.log = 'text/x-log'", folder.path("root")));
  }

  Reply digits(const std::string& header_lines) {
    return connect().ask("GET", "/site/digits.txt", "", header_lines + "\r\n");
  }

  TemporaryFolder folder;
};

TEST_F(ServedFiles, HaveTheirTypesAndFoldersTheirIndex) {
  folder.write("root/a b/index.html", "<p>");
  folder.write("root/empty.LOG", "");
  Client client = connect();
  const Reply page = client.get("/site/a%20b/");
  EXPECT_EQ(page.body, "<p>");
  EXPECT_EQ(page.header("content-type"), "text/html; charset=utf-8");
  EXPECT_EQ(page.header("x-content-type-options"), "nosniff");
  EXPECT_EQ(page.header("cache-control"), "no-cache");
  EXPECT_EQ(client.get("/site/a%20b?x=1").header("location"), "./a%20b/?x=1");
  EXPECT_EQ(client.get("/site/empty.LOG").header("content-type"), "text/x-log");
  EXPECT_EQ(client.ask("HEAD", "/site/digits.txt").header("content-length"), "10");
  EXPECT_EQ(client.get("/site/").status, 404);
  const Reply report = client.get("/report?name=digits");
  EXPECT_EQ(report.body, "0123456789");
  EXPECT_EQ(report.header("cache-control"), "private");
  EXPECT_THAT(refusal_of(file_routes, "[files.site]\nroot = '/no/such/folder'"),
              HasSubstr("/no/such/folder"));
}

TEST_F(ServedFiles, NoPathLeadsOutOfTheRoot) {
  namespace fs = std::filesystem;
  folder.write("root/.env", "secret");
  folder.write("root/.well-known/proof", "proof");
  fs::create_symlink("../secret.txt", folder.path("root/relative"));
  fs::create_symlink(folder.path("secret.txt"), folder.path("root/absolute"));
  fs::create_symlink("..", folder.path("root/up"));
  fs::create_symlink("digits.txt", folder.path("root/inside"));
  ASSERT_EQ(mkfifo(folder.path("root/fifo").c_str(), 0600), 0);
  Client client = connect();
  for (const std::string& path : std::initializer_list<std::string>{
           "../secret.txt", "%2e%2e%2fsecret.txt", folder.path("secret.txt"), "relative",
           "absolute", "up/secret.txt", ".env", "digits.txt%00.png", "digits.txt/", "fifo",
           std::string(5000, 'x')}) {
    EXPECT_EQ(client.get("/site/" + path).status, 404) << path;
  }
  EXPECT_EQ(client.get("/report?name=../secret").status, 404);
  EXPECT_EQ(client.get("/site/inside").body, "0123456789");
  EXPECT_EQ(client.get("/site/.well-known/proof").body, "proof");
}

TEST_F(ServedFiles, AnswerConditions) {
  const Reply first = get("/site/digits.txt");
  const std::string tag = first.header("etag");
  const std::string date = first.header("last-modified");
  const std::string long_ago = "Sun, 06 Nov 1994 08:49:37 GMT";
  EXPECT_EQ(digits("If-None-Match: \"x\", W/" + tag).status, 304);
  EXPECT_EQ(digits("If-Modified-Since: " + date).header("etag"), tag);
  EXPECT_EQ(digits("If-Modified-Since: " + date).status, 304);
  EXPECT_EQ(digits("If-Modified-Since: " + long_ago).status, 200);
  EXPECT_EQ(digits("If-Modified-Since: soon").status, 200);
  EXPECT_EQ(digits("If-None-Match: \"x\"\r\nIf-Modified-Since: " + date).status, 200);
  EXPECT_EQ(digits("If-Match: W/" + tag).status, 412);
  EXPECT_EQ(digits("If-Unmodified-Since: Sun Nov  6 08:49:37 1994").status, 412);
  EXPECT_EQ(digits("Range: bytes=1-1\r\nIf-Range: " + tag).status, 206);
  EXPECT_EQ(digits("Range: bytes=1-1\r\nIf-Range: " + date).status, 206);
  EXPECT_EQ(digits("Range: bytes=1-1\r\nIf-Range: " + long_ago).status, 200);
  folder.write("root/digits.txt", "changed");
  EXPECT_EQ(digits("If-None-Match: " + tag).body, "changed");
}

TEST_F(ServedFiles, AnswerRanges) {
  EXPECT_EQ(digits("Range: bytes=2-4").body, "234");
  EXPECT_EQ(digits("Range: bytes=7-").header("content-range"), "bytes 7-9/10");
  EXPECT_EQ(digits("Range: bytes=-2").body, "89");
  EXPECT_EQ(digits("Range: bytes=-20").header("content-range"), "bytes 0-9/10");
  EXPECT_EQ(digits("Range: bytes=8-99999999999999999999999").body, "89");
  EXPECT_EQ(digits("Range: bytes=10-").header("content-range"), "bytes */10");
  EXPECT_EQ(digits("Range: bytes=-0").status, 416);
  for (const std::string ignored :
       {"bytes=4-2", "bytes=0-1,3-4", "lines=1-2", "bytes=-", "bytes=1"}) {
    EXPECT_EQ(digits("Range: " + ignored).status, 200) << ignored;
  }
}

TEST_F(ServedFiles, ALargeOneArrivesWholeFromMemoryOrDisk) {
  const std::string text = random_text(6 * mebibyte + 1);
  const Descriptor file(open(folder.write("root/large.txt", text).c_str(), O_RDONLY));
  Client client = connect(4096);
  client.send(request("GET", "/site/digits.txt") + request("GET", "/site/large.txt") +
              request("HEAD", "/site/large.txt") +
              request("GET", "/site/large.txt", "", "Range: bytes=5-300004\r\n"));
  EXPECT_EQ(client.read_reply().body, "0123456789");
  EXPECT_TRUE(client.read_reply().body == text);
  EXPECT_EQ(client.read_reply(true).header("content-length"), std::to_string(text.size()));
  EXPECT_TRUE(client.read_reply().body == text.substr(5, 300'000));

  fsync(file.number());
  posix_fadvise(file.number(), 0, 0, POSIX_FADV_DONTNEED);
  EXPECT_TRUE(get("/site/large.txt").body == text);

  const std::string accepts = "Accept-Encoding: zstd\r\n";
  EXPECT_TRUE(net::zstd_inflate(client.ask("GET", "/packed/large.txt", "", accepts).body,
                                text.size()) == text);
  EXPECT_TRUE(
      client.ask("GET", "/packed/large.txt", "", accepts + "Range: bytes=-100000\r\n").body ==
      text.substr(text.size() - 100'000));
}

TEST_F(ServedFiles, OneThatShrinksOrLosesItsClientEndsTheConnection) {
  const LogCapture log;
  const std::string path = folder.write("root/large.bin", std::string(32 * mebibyte, 'x'));
  Client leaving = connect(4096);
  Client staying = connect(4096);
  for (Client* client : {&leaving, &staying}) {
    client->send(request("GET", "/site/large.bin"));
    client->read_through("\r\n\r\n");
  }
  leaving.reset();
  std::filesystem::resize_file(path, 0);
  EXPECT_LT(staying.read_to_end().size(), 32 * mebibyte);
  EXPECT_THAT(log.text(), HasSubstr("became shorter"));
  turn_until([&] { return connection_count() <= 1; });
}

}  // namespace
}  // namespace gyre::testing
