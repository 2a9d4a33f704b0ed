// What a swap does with work that is under way.

#include <gyre/net.hpp>

#include "node/worker.hpp"
#include "support/log_capture.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

namespace {

using namespace gyre;
using namespace gyre::testing;

std::string events;

struct Diary {
  std::string text;

  Step<std::string> write(std::string word, Duration after) {
    co_await sleep(after);
    co_return text += word;
  }
  void on_load() { text += "load "; }
};

Step<> note_end(std::string name, Duration after) {
  try {
    co_await sleep(after);
    events += name + " finished;";
  } catch (const Error&) {
    events += name + " cancelled;";
  }
}

const auto frames = net::pipeline(net::LengthPrefix{}, net::CommandFrames{});

template <int Edition>
void diary_module(App& app) {
  app.session<Diary, &Diary::write>();
  app.commands("own", frames).on(1, [] { return Edition; });
  if constexpr (Edition == 1) {
    app.handle<Background>().spawn_daemon(note_end, "daemon", forever);
  }
}

class UnderWay : public ServiceTest {
 protected:
  void begin(const std::string& settings = "") {
    start(diary_module<1>, settings + "\nlisten = '0'\nlistener.own.listen = '0'", 2);
    events.clear();
  }

  void wait_for_old_code_to_go() {
    turn_until([&] { return worker(0).version_count() + worker(1).version_count() == 2; });
  }

  LogCapture log;
};

TEST_F(UnderWay, CallsKeepTheirOrderAndTheirSession) {
  begin();
  const auto write = [&](std::string word, Duration after) {
    return handle<Sessions<Diary>>()[key_on(1)].call<&Diary::write>(std::move(word), after);
  };
  run(write("a", 0ms));
  Started running(loop, write("b", 50ms));
  Started waiting(loop, write("c", 0ms));
  run(sleep(10ms));
  swap_to(diary_module<2>);
  EXPECT_EQ(run(write("d", 0ms)), "load abcd");
  EXPECT_EQ(running.result(), "load ab");
  EXPECT_EQ(waiting.result(), "load abc");
  wait_for_old_code_to_go();
}

TEST_F(UnderWay, BackgroundWorkHasUntilTheDrainTimeout) {
  begin("drain_timeout = '500ms'");
  handle<Background>().spawn(note_end, "short", 100ms);
  handle<Background>().spawn(note_end, "long", 1h);
  turn();
  swap_to(diary_module<2>);
  wait_for_old_code_to_go();
  EXPECT_EQ(events, "daemon cancelled;daemon cancelled;short finished;long cancelled;");
}

TEST_F(UnderWay, AConnectionOfAnOwnProtocolRunsTheNewCmds) {
  begin();
  {
    net::CommandClient client(run(net::connect(address(1).to_string())), frames);
    EXPECT_EQ(run(client.call<int>(1)), 1);
    swap_to(diary_module<2>);
    EXPECT_EQ(run(client.call<int>(1)), 2);
    EXPECT_EQ(worker().version_count(), 2U);
  }
  wait_for_old_code_to_go();
}

}  // namespace
