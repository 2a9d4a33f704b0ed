// Queues, against a real NATS server.

#include <fmt/core.h>

#include <csignal>

#include <gyre/metrics.hpp>
#include <gyre/queue.hpp>

#include "node/worker.hpp"
#include "support/authority.hpp"
#include "support/log_capture.hpp"
#include "support/relay.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"
#include "support/stores.hpp"

namespace {

using namespace std::chrono_literals;

struct Order {
  std::string item;
  int count = 1;
};

struct Place {
  gyre::Queue<Order> orders;  // [queue.orders]

  gyre::Step<> operator()(Order order) const { co_await orders.publish(order); }
};

struct Stock {
  int shipped = 0;

  int ship(int count) { return shipped += count; }
};

struct Ship {
  gyre::Sessions<Stock> stocks;

  gyre::Step<> operator()(gyre::nats::Message<Order> order) const {
    co_await stocks[order.value.item].once(order.id).call<&Stock::ship>(order.value.count);
  }
};

void shop(gyre::App& app) {
  app.session<Stock, &Stock::ship>({.durable = true});
  app.cmd<Place>("POST /orders");
  app.consume("orders", Ship{});
}

}  // namespace

namespace gyre::testing {
namespace {

using nats::Batch;
using nats::Message;
using ::testing::UnorderedElementsAre;

// What the modules below have been given, in order.
std::vector<std::string> seen;
bool is_held = false;

void publisher(App& app) {
  app.handle<Queue<Order>>("orders");
}

Step<> note(Message<Order> order) {
  seen.push_back(fmt::format("{} {}", order.value.item, order.attempt));
  while (is_held) {
    co_await sleep(2ms);
  }
  if (order.value.item == "bad" || (order.value.item == "flaky" && order.attempt < 3)) {
    throw std::runtime_error("the warehouse is closed");
  }
  if (order.value.item == "unfit") {
    throw Error(Code::unprocessable, "no such\r\nitem");
  }
}

void consumer(App& app) {
  app.consume("orders", note, {.attempts = 3, .backoff = 40ms});
}

struct Anything {
  std::optional<std::string> item;
};

void undertaker(App& app) {
  app.consume("orders_dead",
              [](const Anything& letter) { seen.push_back("dead " + letter.item.value_or("?")); });
}

class Queues : public ServiceTest {
 public:
  ~Queues() override { stop(); }

 protected:
  Queues() {
    seen.clear();
    is_held = false;
  }

  static std::string table(std::uint16_t port, std::string_view more = "",
                           std::string_view name = "orders") {
    return fmt::format("[queue.{}]\nurl = 'nats://127.0.0.1:{}'\n{}\n", name, port, more);
  }

  Queue<Order> orders() { return app().handle<Queue<Order>>("orders"); }
  nats::Stored publish(const std::string& item, const std::string& once = "") {
    return run(orders().publish({item}, {.once = once}));
  }
  void until_seen(std::size_t count) {
    turn_until([&] { return seen.size() >= count; });
  }

  NatsServer server;
};

TEST_F(Queues, CarryAnOrderFromARouteToADurableSession) {
  start(shop, table(server.port), 2);
  for (int count = 0; count < 50; ++count) {
    ASSERT_EQ(connect().ask("POST", "/orders", R"({"item":"pen","count":2})").status, 204);
  }
  const auto pens = handle<Sessions<Stock>>()["pen"];
  turn_until([&] { return run(pens.call<&Stock::ship>(0)) == 100; });
}

TEST_F(Queues, KeepWhatIsStoredThroughAKillUntilAConsumerComesAndDropARepeat) {
  start(publisher, table(server.port));
  EXPECT_EQ(publish("a", " key\r\n").sequence, 1U);
  EXPECT_TRUE(publish("again", " key\r\n").was_there);
  EXPECT_FALSE(publish("b", "key").was_there);
  server.process.reset();
  const auto waiting = launch(loop, orders().publish({"c"}));
  server.start();
  EXPECT_EQ(waiting->result().sequence, 3U);
  swap_to(consumer);
  until_seen(3);
  EXPECT_THAT(seen, UnorderedElementsAre("a 1", "b 1", "c 1"));
}

TEST_F(Queues, StoreAMessageOnceIfItsAnswerIsLost) {
  Relay relay(server.port);
  start(publisher, table(relay.port()));
  publish("first");
  relay.holds_replies = true;
  const int reads = relay.reads;
  const auto waiting = launch(loop, orders().publish({"second"}));
  turn_until([&] { return relay.reads > reads; });
  relay.cut();
  relay.holds_replies = false;
  EXPECT_EQ(waiting->result().sequence, 2U);
  EXPECT_EQ(publish("third").sequence, 3U);
}

TEST_F(Queues, SayWhetherAFailedPublishMayHaveHappened) {
  start(publisher, table(server.port, "timeout = '1s'\nmax_size = '2KiB'"));
  publish("first");
  EXPECT_EQ(error_of(orders().publish({std::string(1 << 20, 'x')})).code(), Code::too_large);
  publish(std::string(1500, 'x'));
  EXPECT_EQ(error_of(orders().publish({std::string(1500, 'x')})).code(), Code::overloaded);
  pause_process(server.process->pid());
  EXPECT_EQ(error_of(orders().publish({"unheard"})).code(), Code::outcome_unknown);
  server.process.reset();
  error_of(orders().publish({"either"}));
  const Error error = error_of(orders().publish({"unsent"}));
  EXPECT_EQ(error.code(), Code::unavailable);
  EXPECT_THAT(error.message(), HasSubstr("Connection refused"));
}

TEST_F(Queues, RetryWithBackOffAndThenKeepADeadLetter) {
  const LogCapture log;
  start([](App& app) { consumer(app), undertaker(app); },
        table(server.port) + table(server.port, "", "orders_dead"));
  const TimePoint began = Clock::now();
  for (const char* item : {"flaky", "bad", "unfit"}) {
    publish(item);
  }
  run(app().handle<Queue<Anything>>("orders").publish({}));
  until_seen(10);
  EXPECT_GE(Clock::now() - began, 40ms + 80ms);
  EXPECT_THAT(seen, UnorderedElementsAre("flaky 1", "flaky 2", "flaky 3", "bad 1", "bad 2", "bad 3",
                                         "dead bad", "unfit 1", "dead unfit", "dead ?"));
  turn_until([&] { return log.text().contains("the warehouse is closed\"}"); });
  EXPECT_THAT(log.text(), HasSubstr("item: "));
}

TEST_F(Queues, GiveBatchesInWhichOneBadMessageHarmsNoOther) {
  const std::string settings = table(server.port) + table(server.port, "", "orders_dead");
  start([](App& app) { publisher(app), undertaker(app); }, settings);
  for (int number = 0; number < 250; ++number) {
    publish(number == 7 ? "bad" : std::to_string(number));
  }
  run(app().handle<Queue<Anything>>("orders").publish({}));
  static std::size_t largest;
  largest = 0;
  swap_to([](App& app) {
    undertaker(app);
    app.consume("orders",
                [](const Batch<Order>& batch) {
                  largest = std::max(largest, batch.size());
                  if (std::ranges::any_of(
                          batch, [](const auto& each) { return each.value.item == "bad"; })) {
                    throw std::runtime_error("a bad one");
                  }
                  for (const Message<Order>& each : batch) {
                    seen.push_back(each.value.item);
                  }
                },
                {.batch = 40, .attempts = 2, .backoff = 1ms});
  });
  until_seen(251);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 251U);
  EXPECT_THAT(seen, ::testing::IsSupersetOf({"dead bad", "dead ?", "6", "8"}));
  EXPECT_GT(largest, 1U);
  EXPECT_LE(largest, 40U);
}

TEST_F(Queues, HoldAMessageWhileItsCmdRunsAndPassItOnWhenItsWorkerDies) {
  is_held = true;
  const std::string settings =
      table(server.port) + "[consumer.orders]\nack_wait = '1s'\nconcurrency = 2";
  start(consumer, settings);
  for (const char* item : {"a", "b", "c"}) {
    publish(item);
  }
  until_seen(2);
  const auto first = set_aside();
  start(consumer, settings);
  until_seen(3);
  run(sleep(1500ms));
  EXPECT_THAT(seen, ElementsAre("a 1", "b 1", "c 1"));
  stop();
  start(consumer, settings);
  until_seen(4);
  EXPECT_EQ(seen.back(), "c 2");
}

TEST_F(Queues, PartAMessageThatKillsItsWorkersFromThoseHeldWithIt) {
  const auto fatal = [](App& app) {
    undertaker(app);
    app.consume("orders",
                [](Order order) -> Step<> {
                  is_held = is_held || order.item == "fatal";
                  co_await sleep(2ms);
                  co_await sleep(is_held ? forever : 0ms);
                  seen.push_back(order.item);
                },
                {.attempts = 1, .backoff = 2s, .longest_backoff = 2s, .ack_wait = 300ms});
  };
  const std::string settings = table(server.port) + table(server.port, "", "orders_dead");
  start(publisher, table(server.port));
  for (const char* item : {"a", "fatal", "b"}) {
    publish(item);
  }
  while (seen.size() < 3) {
    stop();
    is_held = false;
    start(fatal, settings);
    turn_until([&] { return is_held || seen.size() >= 3; });
  }
  EXPECT_THAT(seen, UnorderedElementsAre("a", "b", "dead fatal"));
}

TEST_F(Queues, ShareAStreamBySubjectAndKeepTheirKeysApart) {
  const auto shared = [&](std::string_view name) {
    return table(server.port, fmt::format("stream = 'shop'\nsubject = 'shop.{}'", name), name);
  };
  Client operators(net::Address::parse(std::to_string(server.port)));
  const std::string_view config =
      R"({"name":"shop","subjects":["shop.*"],"retention":"workqueue"})";
  operators.send(fmt::format("SUB done 1\r\nPUB $JS.API.STREAM.CREATE.shop done {}\r\n{}\r\n",
                             config.size(), config));
  operators.read_through("stream_create_response");
  static std::set<std::string> ids;
  ids.clear();
  start(
      [](App& app) {
        for (const char* name : {"paid", "sent", "orders"}) {
          app.consume(name, [name](const Message<Order>& order) {
            seen.push_back(fmt::format("{} {}", name, order.value.item));
            ids.insert(order.id);
          });
        }
      },
      shared("paid") + shared("sent") + table(server.port));
  for (const char* name : {"orders", "paid", "sent"}) {
    EXPECT_FALSE(run(app().handle<Queue<Order>>(name).publish({name}, {.once = "42"})).was_there);
  }
  until_seen(3);
  EXPECT_THAT(seen, UnorderedElementsAre("paid paid", "sent sent", "orders orders"));
  EXPECT_EQ(ids.size(), 3U);
}

TEST_F(Queues, AreMadeThoughAPlainSubscriberListens) {
  Client listener(net::Address::parse(std::to_string(server.port)));
  listener.send("SUB orders 1\r\nPING\r\n");
  listener.read_through("PONG");
  start(publisher, table(server.port));
  EXPECT_EQ(publish("a").sequence, 1U);
}

TEST_F(Queues, HandleEachMessageOnceThroughSwapsAndFinishBeforeAStop) {
  start(consumer, table(server.port), 2);
  for (int round = 0; round < 10; ++round) {
    std::vector<Step<nats::Stored>> publishing;
    publishing.reserve(100);

    for (int number = 0; number < 100; ++number) {
      publishing.push_back(orders().publish({fmt::format("{}.{}", round, number)}));
    }
    run(all(std::move(publishing)));
    swap_to(consumer);
  }
  until_seen(1000);
  EXPECT_THAT(seen, ::testing::Each(::testing::EndsWith(" 1")));
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 1000U);
  turn_until([&] { return worker().version_count() == 1; });

  is_held = true;
  publish("last");
  until_seen(1001);
  const auto drain = [&] {
    return worker(0).drain(), worker(1).drain(), worker(0).is_drained() && worker(1).is_drained();
  };
  run(sleep(20ms));
  EXPECT_FALSE(drain());
  is_held = false;
  turn_until(drain);
}

TEST_F(Queues, GoOnAfterTheServerHasRestarted) {
  start(consumer, table(server.port));
  publish("before");
  until_seen(1);
  server.process->signal(SIGINT);
  turn_until([&] { return server.process->has_ended(); });
  server.start();
  publish("after");
  turn_until([&] { return std::ranges::count(seen, "after 1") == 1; });
}

TEST_F(Queues, GiveEachGroupEveryMessageAndItsTrace) {
  start(
      [](App& app) {
        app.cmd<Place>("POST /orders");
        for (const char* group : {"billing", "shipping"}) {
          app.consume("orders",
                      [group](const Order& /*order*/) { seen.push_back(group + trace::id()); },
                      {.group = group});
        }
      },
      table(server.port, "keep = '1d'"));
  const std::string id(32, 'a');
  connect().ask("POST", "/orders", R"({"item":"pen"})",
                fmt::format("traceparent: 00-{}-{}-01\r\n", id, id.substr(16)));
  until_seen(2);
  EXPECT_THAT(seen, UnorderedElementsAre("billing" + id, "shipping" + id));
}

TEST_F(Queues, LogInOverTlsAndNameEachRefusal) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("localhost");
  const NatsServer secure(
      fmt::format("jetstream {{}}\nauthorization {{user: ann, password: \"hush\"}}\n"
                  "tls {{cert_file: \"{}\", key_file: \"{}\"}}",
                  pair.cert.text, pair.key.text));
  const NatsServer plain("");
  const auto attempt = [&](const std::string& url, const std::string& more) {
    start(publisher, fmt::format("[queue.orders]\nurl = '{}'\n{}", url, more));
    try {
      return std::to_string(publish("a").sequence);
    } catch (const Error& error) {
      return error.message();
    }
  };
  const std::string trusting = fmt::format("tls.ca = '{}'", authority.certificate().text);
  EXPECT_EQ(
      attempt(fmt::format("tls://ann:hush@127.0.0.1:{},localhost:{}", free_port(), secure.port),
              trusting),
      "1");
  EXPECT_THAT(attempt(fmt::format("tls://ann:wrong@localhost:{}", secure.port), trusting),
              ::testing::AllOf(HasSubstr("Authorization"), Not(HasSubstr("wrong"))));
  EXPECT_THAT(attempt(fmt::format("tls://localhost:{}", secure.port), "timeout = '1s'"),
              HasSubstr("certificate"));
  EXPECT_THAT(attempt(fmt::format("nats://localhost:{}", secure.port), ""), HasSubstr("needs TLS"));
  EXPECT_THAT(attempt(fmt::format("tls://localhost:{}", plain.port), trusting),
              HasSubstr("has no TLS"));
  EXPECT_THAT(attempt(fmt::format("nats://localhost:{}", plain.port), "timeout = '1s'"),
              HasSubstr("no JetStream"));
}

TEST_F(Queues, RefuseAModuleWhoseSettingsAreAtFault) {
  for (const auto& [settings, message] :
       std::map<std::string, std::string>{{"queue.orders.url = 'http://host'", "expected a url"},
                                          {"queue.orders.stream = 'a b'", "a stream's name"},
                                          {"queue.orders.subject = 'orders.>'", "no wildcard"},
                                          {"queue.orders.remember = '1s'", "remember from timeout"},
                                          {"consumer.orders.attempts = 0", "above 0"},
                                          {"consumer.orders.group = 'a.b'", "needs a group"},
                                          {"consumer.order.batch = 1", "consumer.order"}}) {
    EXPECT_THAT(refusal_of(consumer, settings), HasSubstr(message));
  }
  EXPECT_THAT(refusal_of([](App& app) { consumer(app), consumer(app); }), HasSubstr("twice"));
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("POST /", note); }), HasSubstr("only for queue"));
  EXPECT_THAT(refusal_of([](App& app) { app.consume("a", [](http::Request /*request*/) {}); }),
              HasSubstr("only for http"));
}

}  // namespace
}  // namespace gyre::testing
