#include <atomic>
#include <thread>

#include <gyre/core/descriptor.hpp>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

using LoopHandles = LoopTest;

TEST_F(LoopHandles, WakeASleepingLoopToRunAMoveOnlyCallable) {
  std::thread::id where;
  const std::jthread other([&, handle = loop.handle()] {
    handle.post([&, move_only = Descriptor()] {
      where = std::this_thread::get_id();
      loop.stop();
    });
  });
  loop.run();
  EXPECT_EQ(where, std::this_thread::get_id());
}

TEST_F(LoopHandles, KeepTheOrderOfEachThread) {
  constexpr int count = 5000;
  std::array<int, 3> next{};
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  for (int& expected : next) {
    threads.emplace_back([&expected, handle = loop.handle()] {
      for (int number = 0; number < count; ++number) {
        handle.post([&expected, number] { EXPECT_EQ(expected++, number); });
      }
    });
  }
  turn_until([&] { return next == std::array{count, count, count}; });
}

TEST_F(LoopHandles, DestroyWhatIsUndeliveredAndRefuseMoreOnceTheLoopHasGone) {
  const auto token = std::make_shared<int>();
  LoopHandle handle;
  EXPECT_FALSE(handle.post([] {}));
  {
    Loop brief({.io = io(), .inbox_size = 1});
    handle = brief.handle();
    EXPECT_TRUE(handle.post([token] { ADD_FAILURE(); }));
  }
  EXPECT_FALSE(handle.post([token] { ADD_FAILURE(); }));
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(LoopHandles, MayPostWhileTheLoopIsBeingDestroyed) {
  for (int round = 0; round < 20; ++round) {
    auto brief = std::make_unique<Loop>(LoopOptions{.io = io(), .inbox_size = UINT32_MAX});
    bool has_heard = false;
    const std::jthread other([&has_heard, handle = brief->handle()] {
      while (handle.post([&has_heard] { has_heard = true; })) {
        std::this_thread::yield();
      }
    });
    wait_until([&] { return has_heard; }, [&] { brief->turn(); });
    brief.reset();
  }
}

TEST_F(LoopHandles, FailByNameWhileTheInboxIsFull) {
  Loop small({.io = io(), .inbox_size = 2});
  int calls = 0;
  const auto post = [&] { small.handle().post([&] { ++calls; }); };
  post();
  post();
  EXPECT_EQ(error_from(post).code(), Code::overloaded);
  wait_until([&] { return calls == 2; }, [&] { small.turn(); });
  EXPECT_NO_THROW(post());
}

TEST_F(LoopHandles, DeliverTheRestAfterACallableThrows) {
  bool has_run = false;
  loop.handle().post([] { throw Error(Code::conflict, "thrown"); });
  loop.handle().post([&] { has_run = true; });
  EXPECT_EQ(error_from([&] { loop.run(); }).code(), Code::conflict);
  turn_until([&] { return has_run; });
}

}  // namespace
}  // namespace gyre::testing
