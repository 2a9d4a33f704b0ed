// The recommendation service, as its clients and its operator meet it.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "recommend/recommend_test.hpp"
#include "support/browser.hpp"
#include "support/frame_client.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

using recommend::Item;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Field;

class Recommender : public RecommendTest {
 protected:
  Reply tell(const std::string& json) const {
    return connect().ask("POST", "/feedback", json, "Content-Type: application/json\r\n");
  }

  Reply call(const std::string& method, const std::string& message) const {
    FrameClient client(connect());
    client.send_head(1,
                     h2::head("POST", "/recommend.v1.Recommender/" + method,
                              {{"content-type", "application/grpc"}}),
                     false);
    client.send_body(1, '\0' + h2::word(static_cast<std::uint32_t>(message.size())) + message);
    return client.read_reply(1);
  }

  /// A protobuf field.
  static std::string text(int number, const std::string& value) {
    return std::string{static_cast<char>((number * 8) + 2), static_cast<char>(value.size())} +
           value;
  }

  double ndcg(const std::string& ratings) const {
    const std::string output = output_of_tool(
        {"evaluate", "--ratings", ratings, "--url", "http://" + address.to_string()});
    return std::stod(output.substr(output.find("NDCG@10 ") + 8));
  }
};

TEST_F(Recommender, ExplainsItsResultsAndHeedsFeedbackInTheNextAnswer) {
  const std::string id = train();
  start_patiently();
  const auto first = list("/recommend/1?count=25");
  ASSERT_EQ(first.items.size(), 25U);
  EXPECT_EQ(first.model, id);
  EXPECT_FALSE(first.degraded);
  EXPECT_THAT(first.items, Contains(Field(&Item::why, "fits your taste")));
  const std::string ratings = read_file(folder.path("ratings.csv"));
  for (const Item& item : first.items) {
    EXPECT_FALSE(ratings.contains("\n1," + item.id + ",")) << item.id << " has been seen";
  }

  const auto fresh = list("/recommend/newcomer");
  ASSERT_EQ(fresh.items.size(), 10U);
  EXPECT_THAT(fresh.items, Each(Field(&Item::why, "popular")));
  const Item liked = fresh.items[4];
  EXPECT_EQ(tell(fmt::format(R"({{"user": "newcomer", "item": "{}"}})", liked.id)).status, 204);
  const auto next = list("/recommend/newcomer");
  EXPECT_THAT(ids_in(next), Not(Contains(liked.id)));
  EXPECT_THAT(next.items, Contains(Field(&Item::why, "like " + liked.title.value())));

  const auto similar = list("/similar/" + liked.id + "?count=5");
  EXPECT_EQ(similar.items.size(), 5U);
  EXPECT_THAT(ids_in(similar), Not(Contains(liked.id)));

  EXPECT_EQ(get("/similar/none").status, 404);
  EXPECT_EQ(get("/recommend/1?count=101").status, 422);
  EXPECT_EQ(tell(R"({"user": "1", "item": "none"})").status, 404);
  EXPECT_EQ(tell(R"({"user": "1", "item": "1", "action": "eat"})").status, 400);
}

TEST_F(Recommender, AnswersTheSameOverGrpc) {
  train();
  start_patiently();
  const Item best = list("/recommend/1").items.at(0);
  const std::string listed = text(1, best.id) + text(2, best.title.value());
  EXPECT_THAT(call("Recommend", text(1, "1")).body, HasSubstr(listed));
  EXPECT_EQ(call("Feedback", text(1, "1") + text(2, best.id)).header("grpc-status"), "0");
  EXPECT_THAT(call("Recommend", text(1, "1")).body, Not(HasSubstr(listed)));
  EXPECT_THAT(ids_in(list("/recommend/1")), Not(Contains(best.id)));
  EXPECT_THAT(call("Similar", text(1, "50")).body,
              HasSubstr(list("/similar/50").items.at(0).title.value()));
  EXPECT_EQ(call("Similar", text(1, "none")).header("grpc-status"), "5");
  EXPECT_EQ(call("Recommend", "").header("grpc-status"), "3");
}

TEST_F(Recommender, LeavesOutWhatTheStoreSaysIsUnavailableEvenAfterAnotherImport) {
  train();
  output_of({"sqlite3", folder.path("state/features.db"),
             "UPDATE items SET available = 0 WHERE id % 2 = 0"});
  train();
  start_patiently();
  const Words ids = ids_in(list("/recommend/newcomer?count=5"));
  EXPECT_EQ(ids.size(), 5U);
  EXPECT_THAT(ids, Each(::testing::MatchesRegex(".*[13579]")));
}

TEST_F(Recommender, SwapsModelAndRankingUnderLoadWithNoFailureAndNoMixture) {
  const Words models{train({"--model", "0", "--factors", "8"}), train({"--model", "1"})};
  const auto publish = [&](int number) {
    std::filesystem::copy_file(folder.path(std::to_string(number)), folder.path("model.snapshot"),
                               std::filesystem::copy_options::overwrite_existing);
  };
  const auto rank_by = [&](int number) {
    succeed("reload", {fmt::format("modules=['{}', '{}']", folder.path("recommend.so"),
                                   number == 0 ? folder.path("ranking.so")
                                               : built("tests/other_ranking.so"))});
  };
  const auto key_of = [](const auto& reply) { return reply.model + reply.ranker; };
  publish(0);
  start_patiently();
  std::map<std::string, std::string> at_rest;
  for (int number = 0; number < 4; ++number) {
    publish(number / 2);
    rank_by(number % 2);
    const auto reply = list("/recommend/7");
    EXPECT_EQ(reply.model, models[number / 2]);
    at_rest[key_of(reply)] = to_json(reply.items);
  }
  ASSERT_EQ(at_rest.size(), 4U);

  std::set<std::string> met;
  {
    const std::jthread load([&](const std::stop_token& stop) {
      Client client = connect();
      while (!stop.stop_requested() && !HasFailure()) {
        constexpr int depth = 8;
        for (int sent = 0; sent < depth; ++sent) {
          client.send(request("GET", "/recommend/7"));
        }
        for (int read = 0; read < depth; ++read) {
          const auto reply = list_in(client.read_reply());
          EXPECT_EQ(to_json(reply.items), at_rest[key_of(reply)]);
          met.insert(key_of(reply));
        }
      }
    });
    for (int swap = 0; swap < 20; ++swap) {
      publish(swap % 2);
      succeed("reload");
      rank_by(swap % 2);
    }
  }
  EXPECT_EQ(met.size(), 4U);
}

TEST_F(Recommender, AnswersFromWhatIsLeftWhileRedisIsFrozen) {
  const RedisServer redis;
  train({"--features", redis.url()});
  start_patiently({"settings.features.store=redis", "redis.features.url=" + redis.url(),
                   "chain.recommend.budgets.features=8ms"});
  pause_process(redis.process->pid());
  for (int user = 1; user <= 20; ++user) {
    const auto reply = list(fmt::format("/recommend/{}", user));
    EXPECT_EQ(reply.items.size(), 10U);
    EXPECT_TRUE(reply.degraded);
    EXPECT_EQ(reply.ranker, "linear");
    EXPECT_THAT(reply.items, Each(Field(&Item::title, std::nullopt)));
  }
  redis.process->signal(SIGCONT);
  wait_until([&] {
    const auto reply = list("/recommend/1");
    return !reply.degraded && reply.items.at(0).title;
  });
}

TEST_F(Recommender, MeetsTheReferenceQualityOnMovieLens) {
  const std::string ratings = GYRE_DATA_FOLDER "/movielens/ratings.csv";
  if (!std::filesystem::exists(ratings)) {
    GTEST_SKIP() << "there is no " << ratings;
  }
  if (is_sanitized) {
    GTEST_SKIP() << "other tests run the same code, on less data";
  }
  make_model({"train", "--hold-out", "--ratings", ratings, "--catalogue",
              std::string(GYRE_DATA_FOLDER) + "/movielens/movies.csv"});
  start_patiently();
  EXPECT_GE(ndcg(ratings), 0.115);
  succeed("reload", {"chain.recommend.stages=['taste', 'popular']"});
  EXPECT_NEAR(ndcg(ratings), 0.087, 0.0005);
}

// It prints what the page shows after each step.
constexpr std::string_view visit = R"js(
  const step = async action => {
    await load(action);
    console.log(await run("document.body.innerText"), "\n=====");
  };
  await step(() => ask("Page.navigate", {url}));
  await step(() => run(`document.forms[0].user.value = '<i>"Ann" & co'; document.forms[0].submit()`));
  await step(() => run(`document.querySelector("button[value=like]").click()`));
)js";

TEST_F(Recommender, HasAPageOnWhichALikeChangesTheListInChromium) {
  train();
  start_patiently();
  const std::string first = list("/recommend/newcomer").items.at(0).title.value();
  const std::string pages = browse("http://" + address.to_string(), visit);
  EXPECT_THAT(pages, ::testing::ContainsRegex(
                         fmt::format("For 1\n.*fits your taste.*diversify[^µ]*[0-9] µs.*=====.*"
                                     "For <i>\"Ann\" & co\n{0}\npopular\n.*=====.*"
                                     "For <i>\"Ann\" & co\n.*like {0}\n",
                                     first)));
}

}  // namespace
}  // namespace gyre::testing
