// Traces across two services, as a collector gets them.

#include <csignal>
#include <numeric>

#include "grpc/wire.hpp"
#include "net/digest.hpp"
#include "support/exposition.hpp"
#include "support/stores.hpp"
#include "system/watched_test.hpp"

namespace gyre::testing {
namespace {

const std::string trace_id = "0af7651916cd43dd8448eb211c80319c";
const std::string callers_span = "b7ad6b7169203331";

std::string traceparent(std::string_view flags) {
  return fmt::format("traceparent: 00-{}-{}-{}\r\n", trace_id, callers_span, flags);
}

// Those of a field, and then of a field of those, and so on.
std::vector<std::string_view> at(std::string_view message, std::initializer_list<unsigned> path) {
  std::vector<std::string_view> found{message};
  for (const unsigned number : path) {
    for (const std::string_view outer : std::exchange(found, {})) {
      for (const auto& field : grpc::wire::read(outer).value_or(std::vector<grpc::wire::Field>())) {
        if (field.number == number) {
          found.push_back(field.bytes);
        }
      }
    }
  }
  return found;
}

struct Span {
  std::string trace;
  std::string id;
  std::string parent;
  std::string name;
  bool has_failed;
};

// Another service, with the same module.
struct Other {
  explicit Other(std::vector<std::string> settings) {
    std::vector<std::string> words{built("bin/gyre"), "run",
                                   folder.write("gyre.toml", "workers = 1\n")};
    settings.insert(settings.end(), {"listen=" + address, "io=" + io_name()});
    for (const std::string& setting : watched(settings)) {
      words.insert(words.end(), {"--set", setting});
    }
    process.emplace(words);
    wait_until([&] { return process->output().contains("serving"); });
  }
  ~Other() {
    process->signal(SIGTERM);
    process->wait();
  }

  TemporaryFolder folder;
  std::string address = fmt::format("127.0.0.1:{}", free_port());
  std::string url = "http://" + address;
  std::optional<Process> process;
};

class Tracing : public WatchedTest {
 protected:
  Other collect(int refusals = 0) const {
    return Other({"settings.collecting.file=" + folder.path("spans"),
                  fmt::format("settings.collecting.refusals={}", refusals)});
  }

  static Settings calling(const Other& next, Settings more) {
    more.insert(more.end(),
                {"http_client.next.url=" + next.url, "grpc_client.echo.url=" + next.url});
    return watched(more);
  }

  std::vector<Span> spans() const {
    const std::string bytes = read_file(folder.path("spans"));
    std::vector<Span> all;
    for (const std::string_view resource : at(bytes, {1})) {
      const std::string_view service = at(resource, {1, 1, 2, 1}).at(0);
      for (const std::string_view span : at(resource, {2, 2})) {
        const auto hex = [&](unsigned number) {
          return at(span, {number}).empty() ? "" : net::to_hex(at(span, {number})[0]);
        };
        all.push_back({hex(1), hex(2), hex(4), fmt::format("{}: {}", service, at(span, {5}).at(0)),
                       !at(span, {15}).empty()});
      }
    }
    return all;
  }

  // With each one's children in the order of their names.
  static std::string tree(const std::vector<Span>& all, const std::string& parent, int depth = 0) {
    std::set<std::string> branches;
    for (const Span& span : all) {
      if (span.parent == parent) {
        branches.insert(fmt::format("{:{}}{}{}\n{}", "", 2 * depth, span.name,
                                    span.has_failed ? " FAILED" : "",
                                    tree(all, span.id, depth + 1)));
      }
    }
    return std::accumulate(branches.begin(), branches.end(), std::string());
  }
};

TEST_F(Tracing, FormsOneTreeAcrossTwoServicesAndHoldsNoSecret) {
  const Other collector = collect();
  const Other back({"trace.url=" + collector.url, "trace.service=back"});
  start(calling(back, {"trace.url=" + collector.url, "admin.listen=0", "log.level=debug",
                       "http.access_log=true", "trace.headers.x-api-key=hush-collector",
                       "http_client.next.token=hush-token"}));
  const Reply reply = connect().ask("GET", "/relay/personal?password=hush-query", {},
                                    traceparent("01") +
                                        "tracestate: a=1\r\nTraceState: b=2\r\n"
                                        "Authorization: Bearer hush-header\r\n");
  EXPECT_THAT(reply.body, ::testing::MatchesRegex("00-" + trace_id + "-[0-9a-f]{16}-01 a=1,b=2"));

  wait_until([&] { return spans().size() >= 11; });
  EXPECT_THAT(spans(), ::testing::Each(::testing::Field(&Span::trace, trace_id)));
  EXPECT_EQ(tree(spans(), callers_span), fmt::format(R"(watched: GET /relay/{{key}}
  watched: gather
    watched: Chain rank
      watched: stage score
    watched: HTTP GET {}
      back: GET /headers
    watched: SQL SELECT ?
    watched: Session Desk.visit
      watched: Session Desk.visit
    watched: gRPC /bench.Echo/Say
      back: /bench.Echo/Say
)",
                                                     back.url));
  EXPECT_THAT(read_file(folder.path("spans")), HasSubstr("shop.items"));
  EXPECT_THAT(read_file(folder.path("spans")), Not(HasSubstr("personal")));
  wait_for_log(fmt::format(R"("trace_id":"{}","client")", trace_id));
  for (const std::string& shown : {read_file(folder.path("spans")), master->output(),
                                   ask_admin("/metrics").body, ask_admin("/overview").body}) {
    EXPECT_THAT(shown, Not(HasSubstr("hush")));
  }
}

TEST_F(Tracing, FollowsACallToASessionOnEveryWorkerAndMarksFailures) {
  const Other collector = collect();
  const RedisServer redis;
  start(watched({"trace.url=" + collector.url + "/", "redis.main.url=" + redis.url()}));
  Client client = connect();
  for (int key = 0; key < 8; ++key) {
    client.get(fmt::format("/visit/{}", key));
  }
  client.get("/fail/x");
  client.get("/read/x");
  // A stop sends what has not gone yet.
  succeed("stop");
  EXPECT_EQ(spans().size(), (8U * 3) + 1 + 2);
  EXPECT_EQ(tree(spans(), ""), R"(watched: GET /fail/{key} FAILED
watched: GET /read/{key}
  watched: Redis GET
watched: GET /visit/{key}
  watched: Session Desk.visit
    watched: Session Desk.visit
)");
  std::map<std::string, int> by_trace;
  for (const Span& span : spans()) {
    ++by_trace[span.trace];
  }
  EXPECT_EQ(by_trace.size(), 10U);
}

TEST_F(Tracing, WithNoCollectorPassesOnOnlyATraceThatItWasGiven) {
  const Other back({});
  start(calling(back, {}));
  EXPECT_EQ(get("/relay/a").body, "none none");
  EXPECT_EQ(connect().ask("GET", "/relay/a", {}, traceparent("01")).body,
            fmt::format("00-{}-{}-01 none", trace_id, callers_span));
  for (const std::string& unfit : {traceparent("1"), traceparent("01") + traceparent("01")}) {
    EXPECT_EQ(connect().ask("GET", "/relay/a", {}, unfit + "tracestate: a=1\r\n").body,
              "none none");
  }
}

TEST_F(Tracing, SamplesNewTracesAndKeepsACallersChoice) {
  const Other collector = collect();
  start(watched({"workers=1", "trace.url=" + collector.url, "trace.sample=0"}));
  Client client = connect();
  client.get("/visit/unsampled");
  client.ask("GET", "/log", {}, traceparent("01"));
  succeed("reload", {"trace.sample=1", "trace.max_per_second=0.01"});
  client.ask("GET", "/visit/declined", {}, traceparent("00"));
  for (int count = 0; count < 20; ++count) {
    client.get("/headers");
  }
  succeed("stop");
  EXPECT_EQ(spans().size(), 2U);
  EXPECT_EQ(tree(spans(), callers_span), "watched: GET /log\n");
  EXPECT_EQ(tree(spans(), ""), "watched: GET /headers\n");
}

TEST_F(Tracing, TriesABusyCollectorAgainAndCountsWhatAnotherRefuses) {
  const Other collector = collect(1);
  start(watched({"workers=1", "admin.listen=0", "trace.url=" + collector.url}));
  get("/log");
  wait_until([&] { return spans().size() == 1; });
  succeed("reload", {"trace.url=" + collector.url + "/elsewhere"});
  get("/log");
  wait_for_log("the collector answers 404");
  EXPECT_EQ(value_in(ask_admin("/metrics").body, "gyre_spans_lost_total"), 1);
  EXPECT_THAT(gyre("check", watched({"trace.url=collector"})).output, HasSubstr("expected a url"));
  EXPECT_THAT(gyre("check", watched({"trace.sample=50"})).output, HasSubstr("from 0 to 1"));
}

}  // namespace
}  // namespace gyre::testing
