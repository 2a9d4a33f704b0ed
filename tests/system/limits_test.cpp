// The limits of docs/limits.md at their defaults, on a real node whose memory is capped.
// Its stores have longer timeouts, so that a slow machine still meets the limits on size first.

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <filesystem>

#include "support/frame_client.hpp"
#include "support/node_test.hpp"
#include "support/socket_client.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

using ::testing::AllOf;
using ::testing::StartsWith;

constexpr std::size_t kibibyte = 1 << 10;
constexpr std::size_t mebibyte = 1 << 20;
/// For each process of the node. ASan reserves terabytes, and so cannot run under one.
constexpr rlim_t memory_cap = 1536 * mebibyte;

class Limits : public NodeTest {
 protected:
  Limits() {
    folder.write(
        "gyre.toml",
        fmt::format("modules = ['{}']\nlisten = '0'\nworkers = 1\nio = '{}'\n"
                    "redis.main = {{ url = 'redis+unix://{}', timeout = '1m' }}\n"
                    "queue.jobs = {{ url = 'nats://127.0.0.1:{}', timeout = '1m' }}\n",
                    built("tests/limited.so"), io_name(), folder.path("absent"), free_port()));
  }

  void start_capped(const Settings& settings = {}) {
    start(settings, [root = folder.path()] {
      const rlimit cap{memory_cap, memory_cap};
      if (chdir(root.c_str()) != 0 || (!is_sanitized && setrlimit(RLIMIT_DATA, &cap) != 0)) {
        _exit(1);
      }
    });
    first_worker = worker_pid(0);
  }

  void TearDown() override {
    if (master) {
      EXPECT_EQ(worker_pid(0), first_worker);
      EXPECT_EQ(get("/worker").status, 200);
    }
    NodeTest::TearDown();
  }

  std::string attempt(std::string_view name, std::size_t size) const {
    return get(fmt::format("/try/{}/{}", name, size)).body;
  }

  void expect_refusal(std::string_view name, std::size_t size, const std::string& code,
                      const std::string& words) const {
    EXPECT_THAT(attempt(name, size), AllOf(StartsWith(code + ":"), HasSubstr(words))) << name;
  }

  void expect_edge(std::string_view name, std::size_t most, const std::string& code,
                   const std::string& words) const {
    EXPECT_EQ(attempt(name, most), "ok") << name;
    expect_refusal(name, most + 1, code, words);
  }

  int status_of(const std::string& bytes) const {
    Client client = connect();
    client.send(bytes);
    return client.read_reply().status;
  }

  pid_t first_worker = 0;
};

/// These are about memory, and fill hundreds of megabytes.
class LargeLimits : public Limits {
 protected:
  void SetUp() override {
    if (is_sanitized || io() != Io::epoll) {
      GTEST_SKIP() << "one run is enough: on epoll, under the cap";
    }
  }
};

TEST_F(Limits, OfARequestsHead) {
  start_capped();
  const auto line = [](std::size_t size) {
    const std::string around = "GET /body? HTTP/1.0\r\n";
    return "GET /body?" + std::string(size - around.size(), 'x') + " HTTP/1.0\r\n\r\n";
  };
  EXPECT_EQ(status_of(line(8 * kibibyte)), 200);
  EXPECT_EQ(status_of(line((8 * kibibyte) + 1)), 414);

  const auto headers = [](std::size_t size) {
    const std::string around = "A: \r\n\r\n";
    return "GET /body HTTP/1.0\r\nA: " + std::string(size - around.size(), 'x') + "\r\n\r\n";
  };
  EXPECT_EQ(status_of(headers(32 * kibibyte)), 200);
  EXPECT_EQ(status_of(headers((32 * kibibyte) + 1)), 431);

  std::string many = "GET /body HTTP/1.0\r\n";
  for (int count = 0; count < 256; ++count) {
    many += "A: b\r\n";
  }
  EXPECT_EQ(status_of(many + "\r\n"), 200);
  EXPECT_EQ(status_of(many + "A: b\r\n\r\n"), 431);
}

TEST_F(Limits, OfARequestsBody) {
  start_capped();
  EXPECT_EQ(status_of(request("POST", "/body", std::string(mebibyte, 'x'))), 200);
  EXPECT_EQ(status_of(request("POST", "/body", std::string(mebibyte + 1, 'x'))), 413);

  // A frame of one raw byte. The window 0x68 is 8 MiB, and 0x69 the next that zstd can spell.
  const auto zstd = [](char window) {
    const std::string frame =
        std::string("\x28\xb5\x2f\xfd\0", 5) + window + std::string("\x09\0\0x", 4);
    return request("POST", "/body", frame, "Content-Encoding: zstd\r\n");
  };
  EXPECT_EQ(status_of(zstd(0x68)), 200);
  EXPECT_EQ(status_of(zstd(0x69)), 400);

  const auto part = [](std::size_t size) {
    const std::string form = fmt::format(
        "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n{:x<{}}\r\n--b--", "", size);
    return request("POST", "/part", form, "Content-Type: multipart/form-data; boundary=b\r\n");
  };
  EXPECT_EQ(status_of(part(64 * kibibyte)), 204);
  EXPECT_EQ(status_of(part((64 * kibibyte) + 1)), 413);
}

TEST_F(Limits, OfAReply) {
  start_capped();
  EXPECT_EQ(get("/cookie/4096").status, 204);
  EXPECT_EQ(get("/cookie/4097").status, 500);

  std::string zeros = "0";
  for (int count = 1; count < 101; ++count) {
    zeros += ",0";
  }
  const Reply refusal = connect().ask("POST", "/json", R"({"numbers":[)" + zeros + "]}",
                                      "Content-Type: application/json\r\n");
  EXPECT_THAT(refusal.body, AllOf(HasSubstr("numbers[99]"), Not(HasSubstr("numbers[100]"))));
}

TEST_F(Limits, OfJsonNesting) {
  start_capped();
  const auto nested = [](std::size_t depth) {
    return request("POST", "/json",
                   fmt::format(R"({{"other":{0:[<{1}}0{0:]<{1}}}})", "", depth - 1),
                   "Content-Type: application/json\r\n");
  };
  EXPECT_EQ(status_of(nested(128)), 204);
  EXPECT_EQ(status_of(nested(129)), 400);
}

TEST_F(Limits, OfAGrpcMessage) {
  folder.write("gyre.toml", fmt::format("listen = '0'\nworkers = 1\nio = '{}'\n", io_name()));
  start_capped({"modules=" + built("bench/service.so")});
  FrameClient client(connect());
  client.send_head(1, h2::head("POST", "/bench.Echo/Say", {{"content-type", "application/grpc"}}),
                   false);
  client.send_body(1, '\0' + h2::word((16 * mebibyte) + 1));
  EXPECT_THAT(client.read_reply(1).header("grpc-message"), HasSubstr("the limit is 16777216"));
}

TEST_F(Limits, OfSessionsAndCaches) {
  start_capped();
  expect_edge("key", 8 * kibibyte, "invalid_argument", "a key is longer");
  expect_edge("idempotency_key", 256, "invalid_argument", "an idempotency key is longer");
  expect_edge("nesting", 256, "internal", "nested 256 deep");
  expect_refusal("mailbox", 10'001, "overloaded", "is full, with 10000 calls");
  expect_edge("durable_key", kibibyte, "invalid_argument", "1024 bytes");
  expect_edge("state", mebibyte, "internal", "max_state");
  expect_edge("log_entry", mebibyte, "too_large", "too large for the log");
  expect_edge("log_page", 10'000, "invalid_argument", "a page has");
  expect_edge("cache_key", 8 * kibibyte, "invalid_argument", "a key is longer");
}

TEST_F(Limits, OfTopicsAndEventStreams) {
  start_capped();
  expect_edge("topic_key", kibibyte, "invalid_argument", "a key is up to");
  expect_edge("topic_message", mebibyte, "too_large", "a message is larger");
  expect_edge("topic_page", 1000, "invalid_argument", "a page has");
  expect_edge("topic_backlog", 16, "overloaded", "16 MiB behind");
  EXPECT_EQ(get("/events/65").status, 400);

  Client stalled(address, {}, 4096);
  stalled.send(request("GET", "/events/64"));
  EXPECT_THAT(stalled.read_through("\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  stalled.read_through("\n\n");
  // The kernel's buffer takes up to 4 MiB too.
  for (int count = 0; count < 10; ++count) {
    ASSERT_EQ(connect().ask("POST", fmt::format("/publish/0/{}", mebibyte)).status, 200);
  }
  EXPECT_TRUE(stalled.read_to_end().contains("event: dropped"));
}

TEST_F(Limits, OfWebSockets) {
  start_capped();
  SocketClient raw(connect(), "/raw");
  EXPECT_EQ(raw.converse(std::string(mebibyte, 'x')), std::to_string(mebibyte));
  raw.say(std::string(mebibyte + 1, 'x'));
  EXPECT_EQ(raw.read_close_code(), 1009);

  SocketClient rooms(connect(), "/rooms");
  const auto join = [](std::size_t id_size, int keys) {
    return fmt::format(R"({{"event":"join","id":"{:x<{}}","data":{{"size":{}}}}})", "", id_size - 2,
                       keys);
  };
  EXPECT_THAT(rooms.converse(join(256, 1000)), ::testing::EndsWith(R"(x","data":null})"));
  EXPECT_THAT(rooms.converse(join(256, 1001)), HasSubstr("1000 subscriptions at most"));
  EXPECT_THAT(rooms.converse(join(257, 1001)), StartsWith(R"({"error":)"));
  expect_edge("user_message", 16 * mebibyte, "too_large", "16 MiB");
}

TEST_F(Limits, OfClientsAndTokens) {
  start_capped();
  expect_edge("reply_body", 16 * mebibyte, "unavailable", "longer than max_body");
  expect_edge("reply_headers", 256, "unavailable", "headers");
  expect_edge("interim_replies", 100, "unavailable", "too many interim");
  expect_refusal("connect_timeout", 20, "unavailable", "no answer");
  expect_refusal("key_set", 101, "unavailable", "more than 100 keys");
  EXPECT_THAT(attempt("token", 16 * kibibyte), Not(HasSubstr("longer")));
  expect_refusal("token", (16 * kibibyte) + 1, "unauthenticated", "longer than 16 KiB");
}

TEST_F(Limits, OfSocketsAndPipelines) {
  start_capped();
  expect_edge("read_to_end", 16 * mebibyte, "too_large", "has sent more than");
  expect_edge("line", mebibyte, "too_large", "a message is longer");
  expect_edge("message", 16 * mebibyte, "too_large", "a message is longer");
  expect_edge("resp_nesting", 64, "invalid_argument", "deep");
}

TEST_F(Limits, OfOtherWork) {
  start_capped();
  expect_edge("sql_list", 32'766, "too_large", "a list has more than");
  expect_edge("process_output", 16 * mebibyte, "internal", "output");
  // Eight run, and 1,024 wait.
  expect_refusal("offload", 8 + 1025, "overloaded", "1024 jobs already wait");
}

TEST_F(Limits, OfASpan) {
  const std::string listen = fmt::format("127.0.0.1:{}", free_port());
  start_capped({"listen=" + listen, "trace.url=http://" + listen});
  get("/span/33");
  std::string spans;
  wait_until([&] { return (spans = get("/collected").body).contains("described"); });
  EXPECT_TRUE(spans.contains("attribute32") && !spans.contains("attribute33"));
  EXPECT_TRUE(spans.contains(std::string(2040, 'x')) && !spans.contains(std::string(2049, 'x')));
}

TEST_F(Limits, OfTheAdminListener) {
  const std::string listen = fmt::format("127.0.0.1:{}", free_port());
  start_capped({"admin.listen=" + listen});
  const auto admin = net::Address::parse(listen);
  std::deque<Client> clients;
  while (clients.size() < 256) {
    ASSERT_EQ(clients.emplace_back(admin).get("/nothing").status, 404);
  }
  EXPECT_EQ(Client(admin).get("/nothing").status, 0);
}

TEST_F(Limits, OfTheSettingsThemselves) {
  const auto expect_range = [this](const std::string& key, const char* last, const char* beyond) {
    succeed("check", {key + "=" + last});
    const Finished refused = gyre("check", {key + "=" + beyond});
    EXPECT_EQ(refused.status, 1) << key;
    EXPECT_THAT(refused.output, HasSubstr(key.substr(key.rfind('.') + 1)));
  };
  expect_range("http.max_headers", "1048576", "1048577");
  expect_range("http.max_request_line", "64", "63");
  expect_range("stop_delay", "1h", "3601s");
  expect_range("cluster.lease", "1h", "3601s");
  expect_range("topic.rooms.max_message", "8388608", "8388609");

  Settings listeners;
  for (int count = 0; count < 129; ++count) {
    listeners.push_back(fmt::format("listener.l{}={{listen='0', protocol='http'}}", count));
  }
  EXPECT_THAT(gyre("check", listeners).output, HasSubstr("128 entries at most"));
  std::filesystem::resize_file(file, (16 * mebibyte) + 1);
  EXPECT_THAT(gyre("check").output, HasSubstr("larger than 16 MiB"));
}

TEST_F(LargeLimits, OfOneValue) {
  start_capped();
  // At the edge itself, the JSON parser reserves more than the cap.
  EXPECT_EQ(attempt("arguments", 32 * mebibyte), "ok");
  expect_refusal("arguments", (64 * mebibyte) + 1, "internal", "exceed 64 MiB");
  expect_edge("read_file", 64 * mebibyte, "internal", "sparse");
  expect_edge("unsent", 64, "overloaded", "64 MiB unread");
}

TEST_F(LargeLimits, OfBackgroundWork) {
  start_capped();
  EXPECT_EQ(attempt("background", 100'000), "ok");
  expect_refusal("background", 1, "overloaded", "100000 background Steps");
}

TEST_F(LargeLimits, OfCallsToAWorkerThatIsStuck) {
  start_capped({"workers=2", "hang_timeout=1m"});
  Client client = connect_to_worker(first_worker);
  const pid_t other = worker_pid(1);
  int key = 0;
  const auto is_others_key = [&] {
    return client.get(fmt::format("/owner/{}", key)).body == std::to_string(other);
  };
  wait_until(is_others_key, [&] { ++key; });
  pause_process(other);
  const Reply reply = client.ask("POST", fmt::format("/pile/{}/264", key));
  kill(other, SIGCONT);
  EXPECT_EQ(reply.status, 503);
  wait_for_log("is behind by");
  wait_until(is_others_key);
}

TEST_F(LargeLimits, OfCallsThatWaitForAnHttp2Server) {
  const std::string listen = fmt::format("127.0.0.1:{}", free_port());
  start_capped({"listen=" + listen, "http.max_streams=1", "http_client.own.protocol=http2",
                "http_client.own.url=http://" + listen});
  expect_refusal("http2_calls", (16 * (1 + 1000)) + 1, "overloaded", "too many calls wait");
}

TEST_F(LargeLimits, OfRedis) {
  const RedisServer server;
  start_capped({"redis.main.url=" + server.url()});
  expect_edge("redis_watch", 20, "conflict", "");
  expect_edge("redis_backlog", 64, "overloaded", "64 MiB behind");
  pause_process(server.process->pid());
  expect_refusal("redis_bytes", 300, "overloaded", "is behind by");
}

TEST_F(LargeLimits, OfCommandsForARedisThatIsDown) {
  start_capped();
  expect_refusal("redis_commands", 100'001, "overloaded", "waiting for a connection");
}

TEST_F(LargeLimits, OfPublishesToAQueueThatIsStuck) {
  const NatsServer server;
  start_capped({fmt::format("queue.jobs.url=nats://127.0.0.1:{}", server.port)});
  EXPECT_EQ(attempt("publishes", 1), "ok");
  pause_process(server.process->pid());
  expect_refusal("publishes", 100'001, "overloaded", "behind by 100000 requests");
  expect_refusal("published_bytes", 600, "overloaded", "is behind by");
}

}  // namespace
}  // namespace gyre::testing
