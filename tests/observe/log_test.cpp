#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "support/log_capture.hpp"

namespace gyre::log {
namespace {

using gyre::testing::LogCapture;
using ::testing::EndsWith;
using ::testing::HasSubstr;

struct Line {
  std::chrono::system_clock::time_point time;
  Level level;
  std::string message;
  std::string process;
  int pid;
  std::optional<int> dropped;
  bool truncated = false;
};

std::vector<Line> parse_lines(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(from_json<Line>(line));
  }
  return lines;
}

/// Each write arrives as one packet, and writing blocks while nobody reads.
struct Channel {
  Channel() { EXPECT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0); }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    ::close(ends[0]);
    ::close(ends[1]);
  }

  std::string receive() const {
    std::string packet(std::size_t{64} * 1024, '\0');
    packet.resize(::read(ends[0], packet.data(), packet.size()));
    return packet;
  }

  std::array<int, 2> ends{};
};

void log_many(int count) {
  const std::string message(500, 'x');
  for (int index = 0; index < count; ++index) {
    info(message);
  }
}

class Log : public ::testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    configure({.format = Format::json}, "worker-1");
  }
};

TEST_F(Log, WritesAJsonObjectPerLine) {
  const LogCapture capture;
  warning("slow", {{"path", std::string("/a")},
                   {"count", -4},
                   {"size", UINT64_MAX},
                   {"ok", true},
                   {"ratio", 0.5},
                   {"odd", NAN},
                   {"took", std::chrono::seconds(2)},
                   {"pid", "other"}});
  const Line line = parse_lines(capture.text()).at(0);
  EXPECT_EQ(line.level, Level::warning);
  EXPECT_EQ(line.message, "slow");
  EXPECT_EQ(line.process, "worker-1");
  EXPECT_EQ(line.pid, ::getpid());
  EXPECT_THAT(capture.text(),
              HasSubstr(R"("path":"/a","count":-4,"size":18446744073709551615,"ok":true,)"
                        R"("ratio":0.5,"odd":"nan","took":"2s","field_pid":"other"})"));
}

TEST_F(Log, ChoosesTextOnlyOnATerminal) {
  {
    const LogCapture capture;
    configure({}, "master");
    info("hello");
    EXPECT_EQ(parse_lines(capture.text()).size(), 1U);
  }
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_GE(terminal, 0);
  {
    const LogCapture on_terminal(terminal);
    configure({}, "master");
  }
  ::close(terminal);
  const LogCapture capture;
  info(R"(no "x")", {{"address", "a:1"}, {"note", "two words"}});
  EXPECT_THAT(capture.text(), EndsWith("]: no \"x\" address=a:1 note=\"two words\"\n"));
}

TEST_F(Log, SkipsLevelsBelowTheConfiguredOne) {
  const LogCapture capture;
  configure({.level = Level::warning, .format = Format::json}, "master");
  debug("a");
  info("b");
  error("c");
  EXPECT_FALSE(enabled(Level::info));
  EXPECT_EQ(parse_lines(capture.text()).size(), 1U);
}

TEST_F(Log, KeepsAnyTextOnOneHarmlessLine) {
  const std::string_view text = "a\nb\r\x1b[2J\u009b\xff\"}";
  for (const Format format : {Format::text, Format::json}) {
    const LogCapture capture;
    configure({.format = format}, text);
    info(text, {{text, text}});
    const std::string line = capture.text();
    EXPECT_EQ(line.find_first_of("\n\r\x1b\x9b\xff"), line.size() - 1) << line;
  }
}

TEST_F(Log, CutsALongLineShortAndKeepsItValid) {
  const LogCapture capture;
  const std::string plain(100'000, 'x');
  info(std::string(100'000, '\x01'), {{"a", plain}, {"b", plain}, {"c", plain}});
  const Line line = parse_lines(capture.text()).at(0);
  EXPECT_LE(capture.text().size(), 16U * 1024);
  EXPECT_THAT(line.message, EndsWith("..."));
  EXPECT_TRUE(line.truncated);
}

TEST_F(Log, TakesLinesFromManyThreads) {
  const LogCapture capture;
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread(log_many, 100);
    }
  }
  EXPECT_EQ(parse_lines(capture.text()).size(), 400U);
}

TEST_F(Log, DropsAndCountsWhatAStuckReaderLeavesNoRoomFor) {
  constexpr int count = 6000;
  for (const int flags : {0, O_NONBLOCK}) {
    const Channel channel;
    ::fcntl(channel.ends[1], F_SETFL, flags);
    const LogCapture capture(channel.ends[1]);
    log_many(count);
    flush(Duration(1));

    int written = 0;
    int dropped = 0;
    while (written + dropped < count) {
      const std::string packet = channel.receive();
      EXPECT_LE(packet.size(), std::size_t{PIPE_BUF});
      EXPECT_TRUE(packet.ends_with('\n'));
      for (const Line& line : parse_lines(packet)) {
        written += line.dropped ? 0 : 1;
        dropped += line.dropped.value_or(0);
      }
    }
    EXPECT_GT(dropped, 0);
    EXPECT_EQ(written + dropped, count);
  }
}

TEST_F(Log, SurvivesAReaderThatHasGone) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  ::close(ends[0]);
  const LogCapture capture(ends[1]);
  ::close(ends[1]);
  info("unheard");
  flush(forever);
}

TEST_F(Log, IsFlushedAtExit) {
  const auto log_and_exit = [] {
    info("last words");
    std::exit(0);
  };
  EXPECT_EXIT(log_and_exit(), ::testing::ExitedWithCode(0), "last words");
}

TEST_F(Log, LetsTheProcessExitWhileStandardErrorIsStuck) {
  const auto log_and_exit = [] {
    const Channel channel;
    ::dup2(channel.ends[1], STDERR_FILENO);
    log_many(2000);
    std::exit(0);
  };
  EXPECT_EXIT(log_and_exit(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace gyre::log
