#include <fmt/core.h>

#include "recommend/recommend_test.hpp"
#include "support/etcd_server.hpp"

namespace gyre::testing {
namespace {

using Roles = RecommendTest;

// The node of the fixture is the data node. The others are given a Redis that is not there, and
// have no features.db.
TEST_F(Roles, AnAccessNodeTwoLogicNodesAndADataNodeAnswerAsOneNodeDoes) {
  const RedisServer redis;
  const EtcdServer etcd;
  train({"--features", redis.url()});
  const Settings store{"settings.features.store=redis", "redis.features.url=" + redis.url()};
  start_patiently(store);
  const recommend::Recommendations alone = list("/recommend/7");
  finish();

  const auto in_role = [&](const std::string& role, Settings settings) {
    settings.insert(settings.end(), {"cluster.etcd=" + etcd.url(), "cluster.lease=20s",
                                     fmt::format("cluster.roles=['{}']", role)});
    return patient(settings);
  };
  start(in_role("data", store));
  std::array<RealNode, 3> others;
  for (RealNode& node : others) {
    node.file = file;
    node.start(in_role(&node == &others.back() ? "access" : "logic",
                       {"state_dir=" + node.folder.path("state"), "workers=1", store.front(),
                        fmt::format("redis.features.url=redis://127.0.0.1:{}", free_port())}));
  }
  const RealNode& access = others.back();
  const recommend::Recommendations together = list_in(access.get("/recommend/7"));
  EXPECT_FALSE(together.degraded);
  EXPECT_EQ(to_json(together.items), to_json(alone.items));
  EXPECT_TRUE(together.items.front().title);

  const std::string liked = together.items.front().id;
  EXPECT_EQ(access.connect()
                .ask("POST", "/feedback", fmt::format(R"({{"user":"7","item":"{}"}})", liked),
                     "Content-Type: application/json\r\n")
                .status,
            204);
  for (int time = 0; time < 10; ++time) {
    EXPECT_THAT(ids_in(list_in(access.get("/recommend/7"))), Not(::testing::Contains(liked)));
  }
  EXPECT_FALSE(list_in(access.get("/similar/" + liked)).degraded);

  for (RealNode& node : others) {
    EXPECT_FALSE(std::filesystem::exists(node.folder.path("state/features.db")));
    node.finish();
  }
  finish();
}

}  // namespace
}  // namespace gyre::testing
