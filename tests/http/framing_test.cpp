#include <ctime>

#include "http/web_module.hpp"
#include "support/log_capture.hpp"

namespace gyre::testing {
namespace {

class Framing : public ServiceTest {
 protected:
  Framing() { start(web_module); }
};

TEST_F(Framing, AReplyHasADateATypeAndALength) {
  const Reply reply = get("/hello");
  EXPECT_EQ(reply.header("content-type"), "text/plain; charset=utf-8");
  EXPECT_EQ(reply.header("content-length"), "5");
  std::tm date{};
  ASSERT_NE(strptime(reply.header("date").c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date), nullptr);
  EXPECT_NEAR(static_cast<double>(timegm(&date)), static_cast<double>(std::time(nullptr)), 30);
}

TEST_F(Framing, AConnectionClosesOnlyWhenItsRequestSaysSo) {
  Client client = connect();
  client.send("GET /hello HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(client.read_reply().header("connection"), "keep-alive");
  EXPECT_EQ(client.get("/hello").header("connection"), "(absent)");
  client.send("GET /hello HTTP/1.0\r\n\r\n" + request("GET", "/hello"));
  EXPECT_EQ(client.read_reply().header("connection"), "close");
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_FALSE(client.was_reset());
}

TEST_F(Framing, AClientThatWaitsForContinueGetsItPromptly) {
  for (const char* target : {"/echo", "/hello"}) {
    Client client = connect();
    client.send(request("POST", target, "", "Expect: 100-continue\r\nContent-Length: 5\r\n"));
    EXPECT_EQ(client.read_reply().status, 100);
    client.send("Hello");
    EXPECT_EQ(client.read_reply().body, "Hello");
    EXPECT_EQ(client.get("/hello").status, 200);
  }
}

TEST_F(Framing, AClientThatWouldBeRefusedIsNotToldToContinue) {
  for (const auto& [target, status] : {std::pair{"/small", 413}, {"/missing", 404}}) {
    Client client = connect();
    const Reply reply =
        client.ask("POST", target, "", "Expect: 100-continue\r\nContent-Length: 11\r\n");
    EXPECT_EQ(reply.status, status);
    EXPECT_EQ(reply.header("connection"), "close");
    EXPECT_EQ(client.read_to_end(), "");
  }
}

TEST_F(Framing, RepliesThatHaveNoBodySendNone) {
  for (const std::string route : {"/status/", "/stream/"}) {
    Client client = connect();
    client.send(request("HEAD", route + "200") + request("GET", route + "204") +
                request("GET", route + "304") + request("GET", "/status/200"));
    const Reply head = client.read_reply(true);
    EXPECT_EQ(head.header("content-length"), route == "/status/" ? "4" : "(absent)");
    for (const int status : {204, 304}) {
      const Reply reply = client.read_reply();
      EXPECT_EQ(reply.status, status);
      EXPECT_EQ(reply.header("content-length"), "(absent)");
      EXPECT_EQ(reply.header("transfer-encoding"), "(absent)");
    }
    EXPECT_EQ(client.read_reply().body, "body");
  }
}

TEST_F(Framing, ABodyThatTheCmdIgnoresNeverBecomesARequest) {
  const std::string smuggled = request("GET", "/status/418");
  for (const char* target : {"/hello", "/sleep/1", "/missing"}) {
    Client client = connect();
    EXPECT_NE(client.ask("POST", target, smuggled).status, 0);
    EXPECT_EQ(client.get("/hello").body, "Hello");

    const std::string length = fmt::format("Content-Length: {}\r\n", smuggled.size());
    EXPECT_NE(client.ask("POST", target, "", length).status, 0);
    client.send(smuggled);
    EXPECT_EQ(client.get("/hello").body, "Hello");

    EXPECT_NE(client.ask("POST", target, "", "Transfer-Encoding: chunked\r\n").status, 0);
    client.send("not a chunk\r\n" + smuggled);
    EXPECT_EQ(client.read_to_end(), "");
  }
}

TEST_F(Framing, PipelinedRepliesComeWholeAndInOrder) {
  Client client = connect();
  client.send(request("GET", "/sleep/200") + request("GET", "/stream/200") +
              request("GET", "/hello"));
  client.end_output();
  EXPECT_EQ(client.read_reply().body, "slept");
  EXPECT_EQ(client.read_reply().body, "abc");
  EXPECT_EQ(client.read_reply().body, "Hello");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Framing, ThousandsOfPipelinedRequestsAreAllAnswered) {
  std::string requests;
  for (int number = 0; number < 5000; ++number) {
    requests += number % 500 == 0 ? request("GET", "/sleep/1") : "";
    requests += request("POST", "/echo", std::to_string(number));
  }
  Client client = connect();
  client.send(requests);
  for (int number = 0; number < 5000; ++number) {
    if (number % 500 == 0) {
      ASSERT_EQ(client.read_reply().body, "slept");
    }
    ASSERT_EQ(client.read_reply().body, std::to_string(number));
  }
}

TEST_F(Framing, ARequestMayArriveAByteAtATime) {
  Client client = connect();
  for (const char byte : request("POST", "/echo", "", "Transfer-Encoding: chunked\r\n") +
                             "2\r\nab\r\n1;x\r\nc\r\n0\r\nT: 1\r\n\r\n") {
    client.send({&byte, 1});
    turn();
  }
  EXPECT_EQ(client.read_reply().body, "abc");
}

TEST_F(Framing, ABodyMayBeAsLargeAsItsLimitAndNoLarger) {
  const std::string body(std::size_t{1} << 20, 'b');
  EXPECT_TRUE(connect().ask("POST", "/echo", body).body == body);
  const Reply refused = connect().ask("POST", "/echo", body + body);
  EXPECT_EQ(refused.status, 413);
  EXPECT_THAT(refused.body, HasSubstr("1048576 bytes"));

  Client client = connect();
  client.send(request("POST", "/small", "", "Transfer-Encoding: chunked\r\n") +
              "6\r\n123456\r\n5\r\n78901\r\n");
  EXPECT_EQ(client.read_reply().status, 413);
}

TEST_F(Framing, AMalformedRequestIsAnsweredAfterThoseBeforeItAndEndsTheConnection) {
  const std::vector<std::pair<std::string, int>> faults = {
      {request("POST", "/echo", "a", "Transfer-Encoding: chunked\r\n"), 400},
      {request("GET", "/" + std::string(9000, 'a')), 414},
      {request("GET", "/", "", "X: " + std::string(40'000, 'a') + "\r\n"), 431}};
  for (const auto& [bytes, status] : faults) {
    Client client = connect();
    client.send(request("GET", "/sleep/1") + bytes + request("GET", "/hello"));
    EXPECT_EQ(client.read_reply().status, 200);
    EXPECT_EQ(client.read_reply().status, status);
    EXPECT_EQ(client.read_to_end(), "");
    EXPECT_FALSE(client.was_reset());
  }
}

TEST_F(Framing, ARequestThatIsCutShortIsNotRun) {
  Client client = connect();
  client.send(request("POST", "/echo", "", "Content-Length: 5\r\n") + "abc");
  client.end_output();
  EXPECT_EQ(client.read_reply().status, 400);
}

TEST_F(Framing, AStreamToAnHttp10ClientEndsWithTheConnection) {
  Client client = connect();
  client.send("GET /stream/200 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  const Reply reply = client.read_reply();
  EXPECT_EQ(reply.header("transfer-encoding"), "(absent)");
  EXPECT_EQ(reply.body, "abc");
}

TEST_F(Framing, AStreamThatFailsCannotBeTakenForAWholeReply) {
  LogCapture log;
  EXPECT_EQ(get("/broken").status, 0);
  Client old = connect();
  old.send("GET /broken HTTP/1.0\r\n\r\n");
  EXPECT_EQ(old.read_reply().status, 0);
  EXPECT_THAT(log.text(), HasSubstr("broke off"));
}

}  // namespace
}  // namespace gyre::testing
