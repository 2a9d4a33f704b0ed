#include <sys/socket.h>

#include <numeric>
#include <random>

#include "collect/collect_test.hpp"
#include "support/browser.hpp"
#include "support/etcd_server.hpp"

namespace gyre::testing {
namespace {

using Collect = CollectTest;

TEST_F(Collect, TakesEventsInEveryFormAndNamesTheBadOnes) {
  start();
  EXPECT_EQ(send(view("1", "ann", "/a")).body, R"({"accepted":1,"repeats":0,"rejected":[]})");
  EXPECT_THAT(send("[" + view("1", "bob", "/other") + "," + view("2", "bob", "/a") + "]").body,
              HasSubstr(R"("accepted":2,"repeats":1)"));
  EXPECT_EQ(
      send("{\n  \"id\": 3,\n  \"page\": \"/b\",\n  \"time\": \"2020-01-01T01:00:00+01:00\"\n}",
           "Content-Type: text/plain\r\nSec-Fetch-Site: cross-site\r\n")
          .status,
      200);
  const Reply pixel = get("/pixel.gif?id=4&page=%2Fa");
  EXPECT_EQ(pixel.header("content-type"), "image/gif");
  const std::string packed =
      output_of({"gzip", "-c", folder.write("events", view("5", "ann", "/a"))});
  EXPECT_EQ(send(packed, "Content-Encoding: gzip\r\n").status, 200);
  EXPECT_THAT(send(packed).body, HasSubstr("it is compressed"));

  const Reply mixed = send(
      "\xef\xbb\xbf\r\n{\"page\":1.5}\r\n\r\n{oops\r" + view("6", "ann", "/b") +
      "{\"page\":\"/\",\"time\":1577836800}\n{}\n7\n" + view("7", "ann", std::string(2049, 'x')));
  EXPECT_THAT(mixed.body, AllOf(HasSubstr(R"("accepted":1)"),
                                HasSubstr(R"({"index":0,"error":"page: expected a string"})"),
                                HasSubstr(R"("index":1,"error":"it is not JSON"})"),
                                HasSubstr(R"("index":3,"error":"time: expected milli)"),
                                HasSubstr("needs a page or a name"),
                                HasSubstr("expected an object"), HasSubstr("longer than 2048")));
  EXPECT_EQ(send("{}").status, 422);
  EXPECT_EQ(send("").status, 400);
  EXPECT_EQ(send("[" + view("8", "ann", "/a")).status, 400);
  EXPECT_EQ(summary().events, 6);
  EXPECT_EQ(summary().top_pages, (std::vector<Summary::Page>{{"/a", 4}, {"/b", 2}}));
}

TEST_F(Collect, KeepsTheGoodEventsOfAnArrayThatIsNotAllJson) {
  start();
  EXPECT_EQ(
      send(R"([{"page":"/a,\"]"}, {"page":"/\ud83d"}, {"page":"/c","time":"1970-01-01T00:00:00Z"},
               {"page":"/d","other":[{},1]}, {"page":"/e",}])")
          .status,
      200);
  EXPECT_EQ(summary().top_pages, (std::vector<Summary::Page>{{"/a,\"]", 1}, {"/d", 1}}));
  EXPECT_THAT(send(R"([{"page":"/\ud83d"}])").body, HasSubstr("half of a surrogate pair"));
  EXPECT_EQ(send(R"([{"page":"/a"}] [)").status, 400);

  EXPECT_EQ(connect().ask("HEAD", "/pixel.gif?page=/a").status, 200);
  EXPECT_EQ(summary().events, 2);
  EXPECT_THAT(connect()
                  .ask("OPTIONS", "/events", "",
                       "Origin: https://a.example\r\nAccess-Control-Request-Method: POST\r\n")
                  .header("access-control-allow-headers"),
              HasSubstr("Content-Encoding"));
}

TEST_F(Collect, PlotsThePresentThoughAClientsClockIsAhead) {
  start();
  const auto ahead = std::chrono::floor<Duration>(WallClock::now().time_since_epoch()) + 2h;
  send(fmt::format(R"([{{"page":"/a"}}, {{"page":"/a"}}, {{"page":"/b","time":{}}}])",
                   ahead.count()));
  EXPECT_THAT(query("minutes?minutes=2").body, AnyOf(HasSubstr("[0,2]"), HasSubstr("[2,0]")));
}

TEST_F(Collect, MatchesAFunnelsPageWithAnyQueryAndStartsANewFunnelAfresh) {
  start();
  send(view("1", "ann", "/?from=mail") + view("2", "ann", "/pricing", 1));
  EXPECT_THAT(query("funnels").body, HasSubstr(R"({"step":"/pricing","visitors":1})"));
  succeed("reload", {"settings.collect.funnels.buy=['/', '/pricing', '/buy']"});
  send(view("3", "ann", "/buy", 2));
  EXPECT_THAT(query("funnels").body, HasSubstr(R"({"step":"/buy","visitors":0})"));
}

TEST_F(Collect, GivesTheSameFiguresInWhateverOrderEventsCome) {
  start({"settings.collect.funnels.signup=['/', '/pricing', '/done']"});
  // The last but one joins two visits, and its page comes after the one that should follow it.
  const std::vector<std::pair<std::string, int>> journey{
      {"/", 0}, {"/done", 10}, {"/x", 50}, {"/pricing", 30}, {"/x", 200}};
  std::mt19937 random(1);
  for (int visitor = 0; visitor < 20; ++visitor) {
    auto steps = journey;
    std::ranges::shuffle(steps, random);
    for (const auto& [page, minute] : steps) {
      send(view(fmt::format("{}-{}", visitor, minute), std::to_string(visitor), page, minute));
    }
  }
  send(view("late", "0", "/done", 31));
  EXPECT_EQ(summary().visitors, 20);
  EXPECT_EQ(summary().visits, 40);
  EXPECT_EQ(
      query("funnels").body,
      R"({"signup":[{"step":"/","visitors":20},{"step":"/pricing","visitors":20},{"step":"/done","visitors":1}]})");
  EXPECT_THAT(query("minutes?to=2020-01-01T00:31:30Z&minutes=3").body,
              AllOf(HasSubstr("2020-01-01T00:29:00"), HasSubstr("[0,20,1]")));
  EXPECT_THAT(query("minutes?from=2020-01-01T00:30:00Z&minutes=2").body, HasSubstr("[20,1]"));
}

TEST_F(Collect, CountsEachEventOnceThroughSwapsCrashesAndRestartsAndFindsHotPagesAmongMany) {
  start();
  int sent = 0;
  const auto send_more = [&] {
    std::string batch;
    for (const int end = sent + 12'000; sent < end; ++sent) {
      batch += view(std::to_string(sent), std::to_string(sent % 20'000),
                    sent % 10 == 0 ? "/hot" : fmt::format("/{}", sent));
    }
    EXPECT_THAT(send(batch).body, HasSubstr(R"("repeats":0)"));
    return batch;
  };
  const std::string first = send_more();
  succeed("reload");
  send_more();
  finish();
  start();
  send_more();
  EXPECT_EQ(summary().events, sent);
  const std::string last = send_more();
  crash();
  start();
  EXPECT_THAT(send(first + last).body, HasSubstr(R"("accepted":24000,"repeats":24000)"));
  const Summary all = summary();
  EXPECT_EQ(all.events, sent);
  EXPECT_NEAR(all.visitors, 20'000, 400);
  EXPECT_EQ(all.top_pages.front(), (Summary::Page{"/hot", sent / 10}));
}

TEST_F(Collect, RunsOnAClusterAndAnswers503WhileItCannotStore) {
  SqlServer database(SqlServer::Kind::postgresql);
  const EtcdServer etcd;
  const Settings settings{"cluster.etcd=" + etcd.url(), "cluster.lease=20s",
                          "durable.url=" + database.url(database.make_database())};
  start(settings);
  send(view("1", "ann", "/a"));
  RealNode other;
  other.file = file;
  other.start({settings[0], settings[1], settings[2], "state_dir=" + other.folder.path("state")});
  EXPECT_THAT(
      other.connect().ask("POST", "/events", view("1", "ann", "/a") + view("2", "bob", "/a")).body,
      HasSubstr(R"("repeats":1)"));
  EXPECT_THAT(query(other, "summary").body, HasSubstr(R"("events":2,"visitors":2)"));
  other.finish();

  database.stop();
  EXPECT_EQ(send(view("3", "ann", "/a")).status, 503);
  database.start();
  wait_until([&] { return send(view("3", "ann", "/a")).status == 200; });
  wait_until([&] { return query("summary").body.contains(R"("events":3)"); });
  finish();
}

TEST_F(Collect, AcknowledgesWhatJetStreamHasStored) {
  NatsServer nats;
  start({"settings.collect.store=jetstream",
         fmt::format("queue.events.url=nats://127.0.0.1:{}", nats.port)});
  const std::string batch = view("1", "ann", "/a") + view("2", "bob", "/a");
  EXPECT_EQ(send(batch).body, R"({"accepted":2,"repeats":null,"rejected":[]})");
  send(batch + view("3", "bob", "/b"));
  wait_until([&] { return summary().events == 3; });
  succeed("reload", {"queue.events.timeout=200ms"});
  nats.process.reset();
  EXPECT_EQ(send(view("4", "ann", "/a")).status, 503);
  EXPECT_EQ(summary().events, 3);
}

TEST_F(Collect, AddsUpCountersFromUdp) {
  start({"settings.collect.udp=true", "listener.counters.listen=0", "listener.counters.udp=true"});
  const auto target = net::Address::parse(status().listeners.back().address);
  for (int sender = 0; sender < 10; ++sender) {
    const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const std::string_view lines = "hits:2|c\nbad:nan|c\nrare:1|c|@0.5|#tag\ntime:3|ms\n\xff:1|c";
    sendto(socket.number(), lines.data(), lines.size(), 0, target.native(), target.native_size());
  }
  wait_until([&] {
    return from_json<std::map<std::string, int>>(query("counters").body) ==
           std::map<std::string, int>{{"hits", 20}, {"rare", 20}};
  });
}

TEST_F(Collect, ShowsItsFiguresOnlyToThisMachineOrToATokensHolder) {
  start();
  EXPECT_EQ(query("summary", "X-Forwarded-For: 192.0.2.1\r\n").status, 403);
  EXPECT_EQ(get("/api/summary").status, 403) << "by another name than this machine's";
  succeed("reload", {"settings.collect.token=0123456789abcdef"});
  EXPECT_EQ(query("summary").status, 401);
  EXPECT_EQ(query("summary", "Authorization: Bearer 0123456789abcdeg\r\n").status, 401);
  EXPECT_EQ(query("summary", "Authorization: Bearer 0123456789abcdef\r\n").status, 200);
}

TEST_F(Collect, TheDashboardShowsATrackedPageLiveAndMarkupAsText) {
  start();
  send(R"({"page":"<img src=x onerror=alert(1)>","referrer":"<b>bold</b>"})");
  EXPECT_EQ(browse("http://" + address.to_string() + "/", R"js(
    await load(() => ask("Page.navigate", {url}));
    await until("document.getElementById('events').textContent == '1'");
    await run("document.head.append(Object.assign(document.createElement('script'), {src: 'track.js'}))");
    await until("window.track");
    await run("track('signup')");
    await until("document.getElementById('events').textContent == '3'");
    await until("document.querySelector('#funnels li')?.textContent == '/1'");
    console.log(await run("[...document.querySelectorAll('#pages li, #referrers li')].map(row => row.textContent).join()"));
    console.log(await run("document.querySelectorAll('main img, main b').length"));
  )js"),
            "/1,<img src=x onerror=alert(1)>1,<b>bold</b>1\n0");
}

}  // namespace
}  // namespace gyre::testing
