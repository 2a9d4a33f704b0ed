// The file of a Snapshot: what is written is what is read, and damage is never read as data.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

#include <gyre/snapshot.hpp>

#include "support/service_test.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

struct Pair {
  std::uint32_t item;
  float score;
};

class SnapshotFiles : public ServiceTest {
 protected:
  void write_sample() const {
    snapshot::Writer writer(path);
    writer.ids("ids", std::vector<std::string>{"a", "", "ü"});
    writer.matrix("matrix", std::vector<float>{1, 2, 3, 4, 5, 6}, 3);
    writer.lists("lists", std::vector<std::vector<Pair>>{{{7, 0.5F}, {8, 1}}, {}});
    writer.value("about", std::map<std::string, int>{{"version", 3}});
    writer.finish();
  }

  TemporaryFolder folder;
  const std::string path = folder.path("sample.snapshot");
};

TEST_F(SnapshotFiles, GiveBackEachKindOfPart) {
  write_sample();
  const snapshot::File file(path);
  file.verify();
  EXPECT_EQ(file.ids("ids").find("ü"), 2U);
  EXPECT_EQ(file.ids("ids").find(""), 1U);
  EXPECT_EQ(file.ids("ids").find("b"), std::nullopt);
  EXPECT_TRUE(std::ranges::equal(file.matrix<float>("matrix")[1], std::array{4.F, 5.F, 6.F}));
  EXPECT_EQ(file.lists<Pair>("lists")[0][1].item, 8U);
  EXPECT_TRUE(file.lists<Pair>("lists")[1].empty());
  EXPECT_EQ((file.value<std::map<std::string, int>>("about").at("version")), 3);
  EXPECT_FALSE(file.has("other"));

  EXPECT_THAT(error_from([&] { file.matrix<int>("matrix"); }).message(),
              HasSubstr("holds f32, but is read as i32"));
  EXPECT_THAT(error_from([&] { file.table<float>("matrix"); }).message(), HasSubstr("3 columns"));
  EXPECT_THAT(error_from([&] { file.matrix<float>("matrix")[2]; }).message(), HasSubstr("2 rows"));
}

TEST_F(SnapshotFiles, StayAsTheyWereIfAWriterFails) {
  write_sample();
  const std::string before = read_file(path);
  folder.write("sample.snapshot.draft", "left by a writer that was killed");
  {
    snapshot::Writer writer(path);
    EXPECT_EQ(error_from([&] { write_sample(); }).code(), Code::conflict);
    EXPECT_THAT(
        error_from([&] { writer.ids("ids", std::vector<std::string>{"a", "a"}); }).message(),
        HasSubstr("twice"));
    EXPECT_THAT(error_from([&] { writer.matrix("odd", std::array{1, 2, 3}, 2); }).message(),
                HasSubstr("do not fill"));
  }
  EXPECT_EQ(read_file(path), before);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

// Put together as docs/snapshots.md says, with nothing of the Writer's.
TEST_F(SnapshotFiles, OfFormat1Open) {
  const auto bytes_of = [](const auto& values) {
    std::string bytes(reinterpret_cast<const char*>(values.data()), sizeof values);
    return bytes.append(64 - bytes.size(), '\0');
  };
  std::array<std::uint32_t, 4> slots{~0U, ~0U, ~0U, ~0U};
  slots.at(XXH3_64bits("tea", 3) % 4) = 0;
  const std::string body = bytes_of(std::array{'t', 'e', 'a'}) +
                           bytes_of(std::array<std::uint64_t, 1>{3}) + bytes_of(slots) + R"({
        "ids": {"layout": "char", "value_size": 1, "offset": 64, "rows": 3, "columns": 1},
        "ids.ends": {"layout": "u64", "value_size": 8, "offset": 128, "rows": 1, "columns": 1},
        "ids.slots": {"layout": "u32", "value_size": 4, "offset": 192, "rows": 4, "columns": 1}})";
  std::array<std::uint64_t, 5> header{0, 1, 64 + body.size(), 256,
                                      XXH3_64bits(body.data(), body.size())};
  const auto write = [&] {
    return folder.write("by-hand", bytes_of(header).replace(0, 8, "GYRESNAP") + body);
  };
  {
    const snapshot::File file(write());
    file.verify();
    EXPECT_EQ(file.ids("ids").find("tea"), 0U);
  }
  header[1] = 2;
  EXPECT_THAT(error_from([&] { snapshot::File{write()}; }).message(), HasSubstr("newer Gyre"));
}

TEST_F(SnapshotFiles, WithAnyByteChangedAreRefusedAndSafeToReadUntilThen) {
  write_sample();
  const std::string good = read_file(path);
  std::mt19937 random(8);
  for (int round = 0; round < 500; ++round) {
    std::string bad = good;
    const std::size_t place = random() % (bad.size() - 24);
    // The header ends with 24 bytes that mean nothing.
    char& byte = bad[place < 40 ? place : place + 24];
    byte = static_cast<char>(byte ^ (1 << (random() % 8)));
    error_from([&] {
      const snapshot::File file(folder.write("bad", bad));
      file.ids("ids").find("ü");
      std::ignore = std::ranges::count(file.lists<Pair>("lists")[0], 7U, &Pair::item);
      file.verify();
    });
  }
}

TEST_F(SnapshotFiles, NeedTheirTable) {
  struct Empty {
    explicit Empty(const snapshot::File& /*file*/) {}
  };
  EXPECT_THAT(refusal_of([](App& app) { app.handle<Snapshot<Empty>>("model"); }),
              HasSubstr("add the table [snapshot.model]"));
}

}  // namespace
}  // namespace gyre::testing
