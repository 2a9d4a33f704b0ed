// What can be asked of one healthy server.

#include <fmt/core.h>

#include <random>

#include <gyre/net.hpp>
#include <gyre/redis.hpp>
#include <gyre/redis/stages.hpp>

#include "support/authority.hpp"
#include "support/relay.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

using ::testing::Pair;
using Kind = redis::Value::Kind;

struct Profile {
  std::string name;
  int age = 0;
  std::optional<std::string> city;

  bool operator==(const Profile&) const = default;
};

class RedisCommands : public LoopTest, public ::testing::WithParamInterface<int> {
 protected:
  RedisServer server;
  redis::Client redis{loop, {.url = Secret(server.url()), .protocol = GetParam()}};
};
INSTANTIATE_TEST_SUITE_P(Resp, RedisCommands, ::testing::Values(2, 3));

TEST_P(RedisCommands, KeepStringsHashesListsAndSets) {
  const std::string odd("a\r\n\0\xff $3", 8);
  EXPECT_TRUE(run(redis.set(odd, odd)));
  EXPECT_EQ(run(redis.get(odd)), odd);
  EXPECT_EQ(run(redis.get("none")), std::nullopt);
  EXPECT_FALSE(run(redis.set(odd, 1, {.only_if = redis::SetOptions::If::absent})));
  EXPECT_TRUE(run(redis.set("ann", Profile{"Ann", 30}, {.ttl = 1h})));
  EXPECT_EQ(run(redis.get<Profile>("ann")), (Profile{"Ann", 30}));
  EXPECT_GT(run(redis.ttl("ann")), 59min);
  EXPECT_TRUE(run(redis.expire("ann", forever)));
  EXPECT_EQ(run(redis.ttl("ann")), forever);
  EXPECT_EQ(run(redis.incr("n", 5)), 5);
  EXPECT_THAT(run(redis.mget<int>({"n", "none"})), ElementsAre(5, std::nullopt));
  EXPECT_EQ(run(redis.del("n", "ann", "none")), 2);
  EXPECT_FALSE(run(redis.exists("n")));

  EXPECT_EQ(run(redis.hset("bob", Profile{"Bob", 40})), 2);
  EXPECT_EQ(run(redis.hincr("bob", "age")), 41);
  EXPECT_EQ(run(redis.hgetall<Profile>("bob")), (Profile{"Bob", 41}));
  EXPECT_EQ(run(redis.hgetall<std::optional<Profile>>("none")), std::nullopt);
  EXPECT_EQ(run(redis.hset("bob", "city", "Oslo")), 1);
  EXPECT_EQ(run(redis.hdel("bob", "age", "name")), 2);
  EXPECT_THAT(run(redis.hgetall("bob")), ElementsAre(Pair("city", "Oslo")));
  EXPECT_EQ(run(redis.hget("bob", "city")), "Oslo");

  EXPECT_EQ(run(redis.rpush("list", 2, redis::each(std::vector{3, 4, 5}))), 4);
  EXPECT_EQ(run(redis.lpush("list", 1)), 5);
  EXPECT_EQ(run(redis.rpop<int>("list")), 5);
  EXPECT_EQ(run(redis.lpop<int>("list")), 1);
  run(redis.ltrim("list", 0, 1));
  EXPECT_THAT(run(redis.lrange<int>("list")), ElementsAre(2, 3));
  EXPECT_EQ(run(redis.llen("list")), 2);
  run(redis.rpush("pairs", std::pair(1, 2), std::pair(3, 4)));
  EXPECT_THAT((run(redis.lrange<std::pair<int, int>>("pairs"))),
              ElementsAre(Pair(1, 2), Pair(3, 4)));

  EXPECT_EQ(run(redis.sadd("set", "a", "b")), 2);
  EXPECT_EQ(run(redis.srem("set", "a")), 1);
  EXPECT_TRUE(run(redis.sismember("set", "b")));
  EXPECT_THAT(run(redis.smembers("set")), ElementsAre("b"));
  EXPECT_EQ(run(redis.scard("set")), 1);
}

TEST_P(RedisCommands, KeepSortedSetsAndStreams) {
  run(all(redis.zadd("z", "a", 1.5), redis.zadd("z", "b", HUGE_VAL), redis.zadd("z", "c", 0)));
  EXPECT_EQ(run(redis.zincr("z", "a", 0.25)), 1.75);
  EXPECT_EQ(run(redis.zrem("z", "c")), 1);
  EXPECT_THAT(run(redis.zrange("z")), ElementsAre(Pair("a", 1.75), Pair("b", HUGE_VAL)));
  EXPECT_THAT(run(redis.zrevrange("z", 0, 0)), ElementsAre(Pair("b", HUGE_VAL)));
  EXPECT_THAT(run(redis.zrange_by_score("z", -HUGE_VAL, 2)), ElementsAre(Pair("a", 1.75)));
  EXPECT_EQ(run(redis.zscore("z", "c")), std::nullopt);
  EXPECT_EQ(run(redis.zrank("z", "b")), 1);
  EXPECT_EQ(run(redis.zcard("z")), 2);

  EXPECT_TRUE(run(redis.xgroup_create("s", "block")));
  EXPECT_FALSE(run(redis.xgroup_create("s", "block")));
  const auto waiting = launch(loop, redis.xread<Profile>("s", "0", 10, forever));
  const std::string id = run(redis.xadd("s", Profile{"Ann", 30}));
  EXPECT_THAT(waiting->result(), ElementsAre(Pair(id, Profile{"Ann", 30})));
  EXPECT_EQ(run(redis.xrange("s")).at(0).second.at("age"), "30");
  EXPECT_EQ(run(redis.xreadgroup("s", "block", "me")).size(), 1);
  EXPECT_THAT(run(redis.xreadgroup("s", "block", "me", 10, 1ms)), ElementsAre());
  EXPECT_EQ(run(redis.xack("s", "block", id)), 1);
  EXPECT_EQ(run(redis.xlen("s")), 1);
}

TEST_P(RedisCommands, SayWhatWentWrong) {
  run(redis.set("text", "secret"));
  EXPECT_EQ(run(redis.call("TYPE", "text")), (redis::Value{Kind::status, "string"}));
  try {
    run(redis.llen("text"));
    ADD_FAILURE();
  } catch (const redis::Error& error) {
    EXPECT_EQ(error.prefix(), "WRONGTYPE");
  }
  EXPECT_EQ(error_of(redis.get<int>("text")).message(),
            "a reply from Redis does not fit std::optional<int>: expected an integer");
  EXPECT_THAT(error_of(redis.call<int>("GET", "none")).message(), HasSubstr("std::optional"));
  EXPECT_THAT(error_of(redis.call("select", 1)).message(), HasSubstr("others share"));
  const std::string large(20 << 20, 'x');
  run(redis.set("large", large));
  EXPECT_TRUE(run(redis.get("large")) == large);
}

Step<> double_it(Redis redis) {
  co_await redis.watch({"n"}, [](Redis watched) -> Step<> {
    const int n = (co_await watched.get<int>("n")).value_or(1);
    co_await watched.transaction({{"SET", "n", 2 * n}});
  });
}

TEST_P(RedisCommands, RunTransactionsAndScripts) {
  const auto [count, expires] =
      run(redis.transaction<std::tuple<int, bool>>({{"INCR", "c"}, {"EXPIRE", "c", 60}}));
  EXPECT_EQ(count, 1);
  EXPECT_TRUE(expires);
  EXPECT_THAT(error_of(redis.transaction({{"INCR", "c"}, {"NOSUCH"}})).message(),
              HasSubstr("unknown command"));
  EXPECT_THAT(error_of(redis.transaction({{"INCR", "c"}, {"LLEN", "c"}})).message(),
              HasSubstr("WRONGTYPE"));
  EXPECT_EQ(server.cli({"GET", "c"}), "2");

  run(all(double_it(redis), double_it(redis), double_it(redis), double_it(redis)));
  EXPECT_EQ(server.cli({"GET", "n"}), "16");

  const redis::Script add("return redis.call('INCRBY', KEYS[1], ARGV[1])");
  EXPECT_EQ(run(redis.eval<int>(add, {"c"}, 10)), 12);
  EXPECT_EQ(run(redis.eval<int>(add, {"c"}, 10)), 22);
  EXPECT_THAT(server.cli({"INFO", "commandstats"}), HasSubstr("cmdstat_eval:calls=1,"));
  error_of(redis.eval(redis::Script("redis.call('INCR', 'c') return redis.error_reply('BUSY now')"),
                      {}));
  EXPECT_EQ(server.cli({"GET", "c"}), "23");
}

TEST_P(RedisCommands, BlockWithoutHoldingUpOthersOrSwallowingALaterPush) {
  EXPECT_EQ(run(redis.blpop("jobs", 1ms)), std::nullopt);
  const auto abandoned = launch(loop, redis.blpop("jobs", forever));
  const auto is_blocked = [&] {
    return server.cli({"INFO", "clients"}).contains("blocked_clients:1");
  };
  turn_until(is_blocked);
  EXPECT_EQ(run(redis.incr("n")), 1);
  abandoned->cancel();
  EXPECT_EQ(abandoned->failure(), Code::cancelled);
  run(redis.rpush("jobs", "first"));
  EXPECT_EQ(run(redis.brpop("jobs", forever)), "first");

  // One that has been served by the time it is cancelled keeps what it was given.
  const auto served = launch(loop, redis.blpop("jobs", forever));
  turn_until(is_blocked);
  served->cancel();
  server.cli({"RPUSH", "jobs", "second"});
  EXPECT_EQ(served->result(), "second");
}

TEST_P(RedisCommands, PublishToEachSubscription) {
  std::optional first = run(redis.subscribe("news", "sport"));
  const auto second = run(redis.psubscribe("n*"));
  EXPECT_EQ(run(redis.publish("news", 7)), 2);
  EXPECT_EQ(run(first->next()).payload, "7");
  EXPECT_EQ(run(second.next()).channel, "news");
  first.reset();
  turn_until([&] { return server.cli({"PUBSUB", "CHANNELS"}).empty(); });

  // One reader keeps pace, or else Redis would drop the connection for its own backlog.
  const auto prompt = run(redis.psubscribe("n*"));
  const std::string megabyte(1 << 20, 'x');
  for (int count = 0; count < 70; ++count) {
    run(redis.publish("news", megabyte));
    ASSERT_EQ(run(prompt.next()).payload.size(), megabyte.size());
  }
  EXPECT_EQ(error_from([&] {
              for (int count = 0; count < 70; ++count) {
                run(second.next());
              }
            }).code(),
            Code::overloaded);
}

using RedisLogin = LoopTest;

TEST_F(RedisLogin, UsesAnAclUserOverTlsAndChecksTheCertificate) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("redis");
  const std::uint16_t port = free_port();
  const RedisServer server(
      fmt::format("tls-port {}\ntls-cert-file {}\ntls-key-file {}\ntls-auth-clients no\nuser app "
                  "on >p@ss ~* &open +@all",
                  port, pair.cert.text, pair.key.text));
  const auto options = [&](std::string_view login, int protocol = 3) {
    return redis::Options{.url = Secret(fmt::format("rediss://{}@localhost:{}/2", login, port)),
                          .timeout = 500ms,
                          .protocol = protocol,
                          .tls = {.ca = authority.certificate()}};
  };
  for (const int protocol : {2, 3}) {
    const redis::Client redis(loop, options("app:p%40ss", protocol));
    EXPECT_EQ(run(redis.call<std::string>("ACL", "WHOAMI")), "app");
    EXPECT_THAT(error_of(redis.subscribe("closed")).message(), HasSubstr("NOPERM"));
  }
  const Error refusal = error_of(redis::Client(loop, options("app:hunter2")).get("a"));
  EXPECT_THAT(refusal.message(), AllOf(HasSubstr("WRONGPASS"), Not(HasSubstr("hunter2"))));
  redis::Options untrusting = options("app:p%40ss");
  untrusting.tls = {};
  EXPECT_THAT(error_of(redis::Client(loop, untrusting).get("a")).message(),
              HasSubstr("certificate"));
}

TEST_F(RedisLogin, TakesResp2FromAServerWithoutHello) {
  const TemporaryFolder folder;
  const RedisServer server("requirepass pass\nrename-command HELLO ''\nunixsocket " +
                           folder.path("s"));
  const redis::Client redis(
      loop, {.url = Secret("redis+unix://" + folder.path("s")), .password = Secret("pass")});
  EXPECT_EQ(run(redis.incr("n")), 1);
}

TEST_F(RedisLogin, SendsATurnsCommandsTogether) {
  const RedisServer server;
  Relay relay(server.port);
  const redis::Client redis(loop,
                            {.url = Secret(fmt::format("redis://127.0.0.1:{}", relay.port()))});
  run(redis.incr("n"));
  const int reads = relay.reads;
  EXPECT_EQ(run(all(redis.incr("n"), redis.incr("n"), redis.incr("n"))), std::tuple(2, 3, 4));
  EXPECT_EQ(relay.reads, reads + 1);
}

struct Title {
  gyre::Redis titles;

  struct Request {
    std::string page;
  };

  gyre::Step<std::string> operator()(Request request) const {
    auto [title, views] = co_await gyre::all(titles.get(request.page), titles.incr("views"));
    co_return title.value_or("Untitled") + ", view " + std::to_string(views);
  }
};

template <int Edition>
void title_module(App& app) {
  app.cmd<Title>("GET /title/{page}");
  app.cmd("GET /job", [jobs = app.handle<Redis>("titles")]() -> Step<std::string> {
    co_return fmt::format("{} for {}", *co_await jobs.blpop("jobs", forever), Edition);
  });
}

using RedisHandle = ServiceTest;

TEST_F(RedisHandle, KeepsItsConnectionsAndItsCallsThroughASwap) {
  const RedisServer server;
  start(title_module<1>, fmt::format("redis.titles.url = '{}'", server.url()));
  EXPECT_EQ(get("/title/home").body, "Untitled, view 1");
  Client waiting = connect();
  waiting.send(request("GET", "/job"));
  turn_until([&] { return server.cli({"INFO", "clients"}).contains("blocked_clients:1"); });
  const auto connection = [&] {
    return run(app().handle<Redis>("titles").call<int>("CLIENT", "ID"));
  };
  const int before = connection();

  swap_to(title_module<2>);
  EXPECT_EQ(connection(), before);
  server.cli({"RPUSH", "jobs", "one", "two"});
  EXPECT_EQ(waiting.read_reply().body, "one for 1");
  EXPECT_EQ(get("/job").body, "two for 2");
}

TEST_F(RedisHandle, IsRefusedForABadUrlWithoutQuotingIt) {
  for (const char* url :
       {"http://a", "redis://:hunter2@a:b", "redis://a/x", "redis+sentinel://a", "a:1"}) {
    EXPECT_THAT(
        refusal_of(title_module<1>, fmt::format("redis.titles.url = '{}'", url)),
        AllOf(HasSubstr("gyre.toml:1: redis.titles: expected a url"), Not(HasSubstr("hunter2"))));
  }
}

struct Greeting {
  std::string name;
  int times = 1;
};

void resp_module(gyre::App& app) {
  app.commands("resp", gyre::redis::server_stages())
      .on("greet",
          [](const Greeting& greeting) { return std::vector(greeting.times, greeting.name); })
      .on("who", [] { return Profile{"Ann", 30}; })
      .on("nobody", [] { return std::optional<int>(); })
      .on("fail", [](const Greeting& greeting) { throw Error(Code::conflict, greeting.name); });
}

TEST_F(RedisHandle, ACmdAnswersRedisCli) {
  start(resp_module, "listener.resp.listen = '0'");
  const auto cli = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"redis-cli", "--no-raw", "-p", std::to_string(address().port())});
    Process process(words);
    turn_until([&] { return process.has_ended(); });
    return process.output();
  };
  EXPECT_EQ(cli({"PING"}), "PONG\n");
  EXPECT_EQ(cli({"GREET", "Ann", "2"}), "1) \"Ann\"\n2) \"Ann\"\n");
  EXPECT_THAT(cli({"-3", "who"}), HasSubstr("2# \"age\" => (integer) 30"));
  EXPECT_EQ(cli({"nobody"}), "(nil)\n");
  EXPECT_EQ(cli({"greet"}), "(error) ERR name: is required\n");
  EXPECT_THAT(cli({"greet", "Ann", "x"}), HasSubstr("times: expected an integer"));
  EXPECT_EQ(cli({"fail", "a\r\n+OK"}), "(error) ERR a  +OK\n");
  EXPECT_EQ(cli({"other"}), "(error) ERR there is no such command\n");
  const redis::Client own(loop, {.url = Secret("redis://" + address().to_string())});
  EXPECT_EQ(run(own.call<Profile>("who")), (Profile{"Ann", 30}));
}

redis::Value random_value(std::mt19937& random, int depth) {
  redis::Value value{static_cast<Kind>(random() % (depth > 0 ? 11 : 7))};
  if (value.kind == Kind::string) {
    value.text.resize(random() % 20);
    std::ranges::generate(value.text, [&] { return "\r\n$*0\xff"[random() % 7]; });
  } else if (value.kind == Kind::integer || value.kind == Kind::boolean) {
    value.integer = value.kind == Kind::boolean ? 1 : static_cast<int>(random());
  } else if (value.kind < Kind::array) {
    value.text = value.kind == Kind::null ? "" : "1.5";
  }
  for (auto count = value.kind >= Kind::array ? 2 * (random() % 3) : 0; count > 0; --count) {
    value.items.push_back(random_value(random, depth - 1));
  }
  return value;
}

TEST(RespStage, ReadsWhatItWritesHoweverThatIsSplit) {
  std::mt19937 random(5);
  net::StageTester sender{redis::Resp{}};
  net::StageTester receiver{redis::Resp{}};
  std::vector<redis::Value> sent;
  std::vector<redis::Value> received;
  for (int count = 0; count < 500; ++count) {
    sender.send(sent.emplace_back(random_value(random, 4)));
  }
  const std::string wire = sender.take_sent();
  for (std::size_t offset = 0, size = 0; offset < wire.size(); offset += size) {
    size = 1 + (random() % 9);
    std::ranges::move(receiver.receive(wire.substr(offset, size)), std::back_inserter(received));
  }
  EXPECT_TRUE(received == sent);
  EXPECT_THAT(receiver.receive("|1\r\n+a\r\n+b\r\n=6\r\ntxt:hi\r\n"),
              ElementsAre(redis::Value{Kind::string, "hi"}));

  std::string deep;
  for (int depth = 0; depth < 100; ++depth) {
    deep += "*1\r\n";
  }
  for (const std::string& bad :
       std::vector<std::string>{"$1\r\nab\r\n", "$-2\r\n", "*x\r\n", "+a\n", "GET / HTTP/1.1\r\n",
                                "$999999999\r\n", deep}) {
    EXPECT_TRUE(
        is_client_fault(error_from([&] { net::StageTester(redis::Resp{}).receive(bad); }).code()))
        << bad;
  }
}

}  // namespace
}  // namespace gyre::testing
