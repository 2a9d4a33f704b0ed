// The admin listener, with a real Prometheus and a real browser, and `gyre top`.

#include <csignal>

#include "support/browser.hpp"
#include "support/exposition.hpp"
#include "support/stores.hpp"
#include "system/watched_test.hpp"

namespace gyre::testing {
namespace {

using ::testing::ContainsRegex;

const std::string visits = R"(gyre_cmd_seconds_count{protocol="http",cmd="GET /visit/{key}"})";

class Admin : public WatchedTest {
 protected:
  void start_watched(Settings more = {}) {
    more.insert(more.begin(), "admin.listen=0");
    start(watched(std::move(more)));
  }
  double metric(const std::string& series) const {
    return value_in(ask_admin("/metrics").body, series);
  }
  void visit(int count) const {
    for (int number = 0; number < count; ++number) {
      ASSERT_EQ(get("/visit/a").status, 200);
    }
  }
  pid_t admin_pid() const {
    std::istringstream children(
        read_file(fmt::format("/proc/{0}/task/{0}/children", master->pid())));
    for (pid_t child = 0; children >> child;) {
      if (read_file(fmt::format("/proc/{}/comm", child)) == "gyre-admin\n") {
        return child;
      }
    }
    return 0;
  }
};

TEST_F(Admin, IsOffUntilItIsSetAndNeedsATokenBeyondLoopback) {
  EXPECT_THAT(gyre("check", {"admin.listen=0.0.0.0:9000"}).output, HasSubstr("needs admin.token"));
  EXPECT_THAT(gyre("check", {"admin.listen=0", "admin.token=short"}).output,
              HasSubstr("at least 16"));
  start();
  EXPECT_EQ(status().listeners.size(), 1U);
  EXPECT_EQ(admin_pid(), 0);
  EXPECT_EQ(get("/metrics").status, 404);
}

TEST_F(Admin, AsksForItsTokenOnEveryPage) {
  start_watched({"admin.token=0123456789abcdef"});
  for (const char* page : {"/", "/console.js", "/live", "/ready", "/metrics", "/overview"}) {
    EXPECT_EQ(ask_admin(page).status, 401);
    EXPECT_EQ(ask_admin(page, "Authorization: Bearer 0123456789abcdeg\r\n").status, 401);
    EXPECT_EQ(ask_admin(page, "Authorization: Bearer 0123456789abcdef\r\n").status, 200);
  }
  EXPECT_EQ(ask_admin("/", "Authorization: Basic eDowMTIzNDU2Nzg5YWJjZGVm\r\n").status, 200);
}

TEST_F(Admin, WithNoTokenAnswersOnlyToThisMachinesNames) {
  start_watched();
  for (const auto& [host, expected] : std::map<std::string, int>{{"LOCALHOST:1", 200},
                                                                 {"127.0.0.1", 200},
                                                                 {"[::1]:1", 200},
                                                                 {"rebound.example:1", 403}}) {
    Client client(admin_address());
    client.send(fmt::format("GET /live HTTP/1.1\r\nHost: {}\r\n\r\n", host));
    EXPECT_EQ(client.read_reply().status, expected) << host;
  }
}

TEST_F(Admin, AnswersWhileTheWorkerIsStuckAndIsNotReadyOnceItStops) {
  start_watched({"workers=1", "hang_timeout=1m"});
  EXPECT_EQ(ask_admin("/ready").body, "ready\n");
  visit(3);
  const pid_t worker = worker_pid(0);
  pause_process(worker);
  EXPECT_EQ(metric(visits), 3);
  master->signal(SIGTERM);
  wait_until([&] { return ask_admin("/ready").body == "stopping\n"; });
  EXPECT_EQ(ask_admin("/ready").status, 503);
  EXPECT_EQ(ask_admin("/live").status, 200);
  const pid_t admin = admin_pid();
  kill(worker, SIGCONT);
  EXPECT_EQ(master->wait(), 0);
  EXPECT_FALSE(is_alive(admin));
}

TEST_F(Admin, CountsSurviveKillsSwapsScalingAndAnUpgrade) {
  start_watched();
  visit(10);
  for (const unsigned index : {0U, 1U}) {
    const pid_t old = worker_pid(index);
    kill(old, SIGKILL);
    wait_for_replacement(index, old);
  }
  EXPECT_EQ(metric(visits), 10);
  succeed("reload");
  EXPECT_NE(gyre("reload", {"modules=missing.so"}).status, 0);
  output_of({built("bin/gyre"), "scale", "1", file});
  visit(10);
  succeed("upgrade", watched({"admin.listen=0"}));
  visit(10);
  wait_until([&] { return admin_pid() != 0; });
  kill(admin_pid(), SIGKILL);
  wait_for_log("the admin process has ended");

  const std::string text = ask_admin("/metrics").body;
  for (const auto& [series, value] : std::map<std::string, double>{
           {visits, 30},
           {"gyre_worker_restarts_total", 2},
           {"gyre_workers", 1},
           {"gyre_swap_pause_seconds_count", 1},
           {R"(gyre_changes_total{change="reload",result="done"})", 1},
           {R"(gyre_changes_total{change="reload",result="failed"})", 1},
           {R"(gyre_changes_total{change="upgrade",result="done"})", 1}}) {
    EXPECT_EQ(value_in(text, series), value) << series;
  }
  EXPECT_GT(value_in(text, "gyre_loop_lag_seconds_count"), 30);
}

TEST_F(Admin, CountsEachOfManyPipelinedRequestsAndFindsTheSlowOne) {
  start({"admin.listen=0", "workers=1"});
  std::string requests;
  for (int number = 0; number < 200; ++number) {
    requests += request("GET", number == 150 ? "/spin?ms=60" : "/spin?ms=0");
    requests += number % 50 == 0 ? request("GET", "/plaintext") : "";
  }
  Client client = connect();
  client.send(requests);
  for (int number = 0; number < 204; ++number) {
    ASSERT_EQ(client.read_reply().status, 200);
  }
  const std::string spin = R"({protocol="http",cmd="GET /spin")";
  EXPECT_EQ(metric("gyre_cmd_seconds_count" + spin + "}"), 200);
  EXPECT_LT(metric("gyre_cmd_seconds_bucket" + spin + R"(,le="0.05"})"), 200);
  EXPECT_EQ(metric(R"(gyre_cmd_seconds_count{protocol="http",cmd="GET /plaintext"})"), 4);
}

TEST_F(Admin, IsScrapedByPrometheusAndPassesItsChecks) {
  start_watched({"admin.token=0123456789abcdef"});
  visit(7);
  get("/fail/x");
  get("/relay/x");
  succeed("reload");
  const std::string text = ask_admin("/metrics", "Authorization: Bearer 0123456789abcdef\r\n").body;
  EXPECT_THAT(text, HasSubstr("gyre_stage_seconds_bucket"));
  EXPECT_EQ(output_of({"sh", "-c", R"(promtool check metrics <"$0" 2>&1)",
                       folder.write("metrics", text)}),
            "");

  const std::string url = fmt::format("127.0.0.1:{}", free_port());
  const std::string settings =
      folder.write("prometheus.yml", fmt::format(R"(
scrape_configs:
- job_name: gyre
  scrape_interval: 1s
  authorization: {{credentials: 0123456789abcdef}}
  static_configs: [{{targets: ["{}"]}}]
)",
                                                 admin_address().to_string()));
  const Process prometheus({"prometheus", "--config.file=" + settings,
                            "--web.listen-address=" + url,
                            "--storage.tsdb.path=" + folder.path("prometheus")});
  wait_until([&] {
    Process query({"promtool", "query", "instant", "http://" + url, visits});
    return query.wait() == 0 && query.output().contains("=> 7 @");
  });
}

TEST_F(Admin, TopShowsTheEssentialsAsText) {
  start_watched();
  get("/fail/%1B%5B2J");
  std::string text;
  wait_until([&] {
    Client client = connect();
    for (int number = 0; number < 300; ++number) {
      client.get("/visit/hot");
    }
    text = succeed("top");
    return text.contains(R"(Desk["hot"])") && text.contains("Cmd failed");
  });
  EXPECT_THAT(text, ContainsRegex("serving, version 1"));
  EXPECT_THAT(text, ContainsRegex("[1-9][0-9]*00  GET /visit/\\{key\\}"));
  EXPECT_THAT(text, ContainsRegex(fmt::format(" 1 +{}  serving +[0-9]+%", worker_pid(1))));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST_F(Admin, HasALiveConsoleInChromiumWhereMarkupStaysText) {
  start_watched({"admin.token=0123456789abcdef"});
  const std::string page =
      browse(fmt::format("http://x:0123456789abcdef@{}/", admin_address().to_string()),
             fmt::format("const service = 'http://{}';", address.to_string()) + R"js(
    const text = id => `document.getElementById("${id}").textContent`;
    await load(() => ask("Page.navigate", {url}));
    await until(`${text("state")}.includes("serving, version 1")`);
    const markup = encodeURIComponent("<img src=x>");
    let isBusy = true;
    const traffic = (async () => { while (isBusy) await (await fetch(`${service}/visit/${markup}`)).text(); })();
    await fetch(`${service}/fail/${markup}`);
    await fetch(`${service}/nap?ms=400`);
    await until(`${text("hot-keys")}.includes("<img") && ${text("errors")}.includes("<img")`);
    await until(`${text("stalls")}.includes("watched.cpp") && /^[1-9]/.test(${text("rate")})`);
    await until(`[...document.querySelector("#rate-plot polyline").points].some(each => each.y < 140)`);
    console.log(await run("document.body.innerText"), "images:", await run("document.images.length"));
    isBusy = false;
    await traffic;
  )js");
  EXPECT_THAT(page, HasSubstr("images: 0"));
  EXPECT_THAT(page, HasSubstr(R"(Desk["<img src=x>"])"));
  EXPECT_THAT(page, ContainsRegex("GET /visit/\\{key\\}\thttp\t[1-9]"));
  EXPECT_THAT(page, ContainsRegex("watched.so\t[0-9a-f]{16}"));
  EXPECT_THAT(page, ContainsRegex(fmt::format("1\t{}\tserving", worker_pid(1))));
}

}  // namespace
}  // namespace gyre::testing
