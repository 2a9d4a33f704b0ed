// Snapshots in real processes: published, refused, rolled back, and kept from harm.

#include <csignal>

#include "modules/prices.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Snapshots : public NodeTest {
 protected:
  Snapshots() {
    folder.write("gyre.toml", "modules = ['" + built("tests/prices.so") +
                                  "']\nlisten = '0'\nworkers = 2\nio = '" + io_name() +
                                  "'\nsnapshot.prices.file = 'prices.snapshot'\n");
  }

  std::string tea() const { return get("/price/tea").body; }

  void expect_refusal(const std::string& command, const std::string& cause) const {
    const Finished finished = gyre(command);
    EXPECT_NE(finished.status, 0);
    EXPECT_THAT(finished.output, HasSubstr("the Snapshot prices is refused"));
    EXPECT_THAT(finished.output, HasSubstr(cause));
  }

  const std::string path = folder.path("prices.snapshot");
};

TEST_F(Snapshots, ChangeWithAReloadAndARollbackButNotUnderARequest) {
  write_prices(path, 250);
  start();
  EXPECT_EQ(tea(), "250");
  EXPECT_EQ(get("/price/coffee").status, 404);
  Client lingering = connect();
  lingering.send("POST /linger HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n");
  lingering.read_through("<250>");

  const std::string id = write_prices(path, 300);
  EXPECT_EQ(tea(), "250");
  EXPECT_THAT(succeed("reload"), HasSubstr(id));
  EXPECT_EQ(tea(), "300");
  lingering.send("x");
  EXPECT_THAT(lingering.read_through("]"), HasSubstr("[250]"));

  std::filesystem::remove(path);
  succeed("rollback");
  EXPECT_EQ(tea(), "250");
}

TEST_F(Snapshots, ThatAreUnsoundAreRefusedWhileTheOldOneServes) {
  write_prices(path, 250);
  start();
  write_prices(path, 0);
  expect_refusal("reload", "something is being given away");
  expect_refusal("check", "something is being given away");

  write_prices(path, 300);
  const std::string good = read_file(path);
  std::string flipped = good;
  flipped[good.find("milk")] = 's';
  const std::pair<std::string, std::string> damages[] = {{flipped, "checksum"},
                                                         {good.substr(0, 200), "has 200 of its"},
                                                         {"item,cents\n", "is not a Snapshot"}};
  for (const auto& [bytes, cause] : damages) {
    folder.write("prices.snapshot", bytes);
    expect_refusal("reload", cause);
  }
  snapshot::Writer(path).finish();
  expect_refusal("reload", "no part called \"items\"");
  std::filesystem::remove(path);
  expect_refusal("reload", "prices.snapshot");
  EXPECT_EQ(tea(), "250");
}

TEST_F(Snapshots, ThatAreUnsoundStopANodeFromStarting) {
  expect_refusal("run", "prices.snapshot");
  write_prices(path, 0);
  expect_refusal("run", "something is being given away");
}

TEST_F(Snapshots, OutliveTheirFileForReplacementsAndLeaveNoCopiesBehind) {
  write_prices(path, 1);
  start({"workers=1"});
  for (int cents = 2; cents <= 6; ++cents) {
    write_prices(path, cents);
    succeed("reload");
  }
  const std::string maps = "/proc/" + std::to_string(worker_pid(0)) + "/maps";
  wait_until([&] { return !read_file(maps).contains(".snapshot (deleted)"); });
  folder.write("prices.snapshot", "");
  EXPECT_EQ(tea(), "6");
  const pid_t old = worker_pid(0);
  kill(old, SIGKILL);
  wait_for_replacement(0, old);
  EXPECT_EQ(tea(), "6");

  int copies = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path("state"))) {
    copies += entry.path().extension() == ".snapshot" ? 1 : 0;
  }
  EXPECT_EQ(copies, 2) << "one that serves, and one to roll back to";
}

}  // namespace
}  // namespace gyre::testing
