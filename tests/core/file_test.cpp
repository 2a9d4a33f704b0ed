#include <sys/stat.h>
#include <unistd.h>

#include <gyre/blocking.hpp>
#include <gyre/core/combine.hpp>

#include "support/started.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

class Files : public LoopTest {
 protected:
  template <class T>
  FileError file_error_of(Step<T> step) {
    try {
      run(std::move(step));
    } catch (const FileError& error) {
      EXPECT_FALSE(is_client_fault(error.code()));
      return error;
    }
    throw std::runtime_error("nothing was thrown");
  }

  /// Starts a long write, and returns once the pool has begun it.
  std::unique_ptr<Started<void>> start_long_write(File& file) {
    auto writer = launch(loop, file.write(std::string(long_size, 'x')));
    turn_until([&] { return loop.offloaded_count() > 0 || writer->has_finished(); });
    wait_until([&] { return std::filesystem::file_size(path) > 0; });
    return writer;
  }

  static constexpr std::size_t long_size = std::size_t{16} << 20;
  TemporaryFolder folder;
  std::string path = folder.path("data");
};

TEST_F(Files, AreReadAndWrittenInSequenceAndAtOffsets) {
  File file = run(File::open(path, FileMode::update));
  run(all(file.write("hello "), file.write("world"), file.write_at(0, "J"), file.write("!")));
  run(file.sync());
  EXPECT_EQ(run(file.size()), 12U);
  EXPECT_EQ(run(file.read_at(6, SIZE_MAX)), "world!");
  run(file.truncate(5));
  file = run(File::open(path));
  EXPECT_EQ(run(file.read(2)), "Je");
  EXPECT_EQ(run(file.read(100)), "llo");
  EXPECT_EQ(run(file.read(100)), "");
}

TEST_F(Files, FollowTheirMode) {
  folder.write("data", "old");
  run(run(File::open(path, FileMode::append)).write("er"));
  EXPECT_EQ(read_file(path), "older");
  EXPECT_EQ(file_error_of(File::open(path, FileMode::create_new)).error_number(), EEXIST);
  EXPECT_THAT(file_error_of(run(File::open(path)).write("x")).message(), HasSubstr(path));
  EXPECT_EQ(run(run(File::open(path, FileMode::write)).size()), 0U);
}

TEST_F(Files, RefuseUseWhenClosedOrEmpty) {
  File file = run(File::open(path, FileMode::update));
  run(file.close());
  run(file.close());
  EXPECT_EQ(file_error_of(file.read(1)).error_number(), EBADF);
  EXPECT_THAT(error_of(File().size()).message(), HasSubstr("File::open"));
}

TEST_F(Files, AnOperationWaitsForOneWhoseCallerWasCancelled) {
  File file = run(File::open(path, FileMode::write));
  start_long_write(file)->cancel();
  EXPECT_EQ(run(file.size()), long_size);
}

TEST_F(Files, MayBeDestroyedWithAnOperationRunning) {
  File file = run(File::open(path, FileMode::write));
  auto writer = start_long_write(file);
  file = File();
  writer.reset();
  turn_until([&] { return loop.offloaded_count() == 0; });
  EXPECT_EQ(std::filesystem::file_size(path), long_size);
}

TEST_F(Files, AnAbsentOneIsToldApartAndNamed) {
  const FileError error = file_error_of(gyre::read_file(path));
  EXPECT_TRUE(error.is_absent());
  EXPECT_EQ(error.message(), "cannot open \"" + path + "\": No such file or directory");
  EXPECT_THAT(file_error_of(write_file(path + "/in", "")).message(), HasSubstr(path + "/in"));
  EXPECT_TRUE(file_error_of(list_folder(path)).is_absent());
  EXPECT_TRUE(file_error_of(rename_file(path, path + "2")).is_absent());
  EXPECT_FALSE(run(stat_file(path)));
  EXPECT_FALSE(run(remove_file(path)));
  EXPECT_FALSE(file_error_of(gyre::read_file(folder.path())).is_absent());
}

TEST_F(Files, ReadingStopsAtTheLimitWhateverSizeIsClaimed) {
  folder.write("data", "12345");
  EXPECT_EQ(run(gyre::read_file(path, 5)), "12345");
  EXPECT_EQ(file_error_of(gyre::read_file(path, 4)).error_number(), EFBIG);
  EXPECT_EQ(file_error_of(gyre::read_file("/dev/zero", 100'000)).error_number(), EFBIG);
  EXPECT_THAT(run(gyre::read_file("/proc/self/status")), HasSubstr("Threads:"));
}

TEST_F(Files, ReplacingKeepsPermissionsAndLeavesAReaderTheOldContents) {
  run(write_file(path, "old"));
  ASSERT_EQ(chmod(path.c_str(), 0640), 0);
  File reader = run(File::open(path));
  const std::string large(3'000'000, 'n');
  run(write_file(path, large));
  EXPECT_EQ(run(reader.read(10)), "old");
  EXPECT_TRUE(run(gyre::read_file(path)) == large);
  EXPECT_EQ(run(stat_file(path))->permissions, 0640U);
  EXPECT_THAT(run(list_folder(folder.path())), ElementsAre("data"));
}

TEST_F(Files, AnAbandonedReplacementLeavesNoDraftAndNoMixture) {
  folder.write("data", "old");
  auto writer = launch(loop, write_file(path, std::string(long_size, 'n')));
  wait_until([&] {
    const std::filesystem::directory_iterator names(folder.path());
    return std::distance(begin(names), end(names)) > 1 || std::filesystem::file_size(path) > 3;
  });
  writer.reset();
  loop.finish_offloaded();
  EXPECT_THAT(read_file(path).size(), ::testing::AnyOf(3U, long_size));
  EXPECT_THAT(run(list_folder(folder.path())), ElementsAre("data"));
}

TEST_F(Files, AFifoHoldsNoThreadAndIsNotReplaced) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_EQ(file_error_of(append_file(path, "x")).error_number(), ENXIO);
  EXPECT_THAT(file_error_of(write_file(path, "x")).message(), HasSubstr("not a regular file"));
}

TEST_F(Files, FoldersAreCreatedListedAndRemoved) {
  const std::string deep = folder.path("a/b");
  run(create_folders(deep));
  run(create_folders(deep));
  run(append_file(deep + "/z", "1"));
  run(append_file(deep + "/z", "2"));
  run(append_file(deep + "/m", ""));
  run(rename_file(deep + "/z", deep + "/c"));
  EXPECT_THAT(run(list_folder(deep)), ElementsAre("c", "m"));
  EXPECT_EQ(file_error_of(list_folder(deep, 1)).error_number(), EFBIG);
  EXPECT_EQ(run(stat_file(deep))->kind, FileKind::folder);
  EXPECT_EQ(run(stat_file(deep + "/c"))->size, 2U);
  EXPECT_THAT(file_error_of(create_folders(deep + "/c")).message(), HasSubstr(deep));
  EXPECT_EQ(file_error_of(remove_file(deep)).error_number(), ENOTEMPTY);
  EXPECT_TRUE(run(remove_file(deep + "/c")) && run(remove_file(deep + "/m")));
  EXPECT_TRUE(run(remove_file(deep)));
}

TEST_F(Files, APathWithANulByteIsRefused) {
  folder.write("data", "kept");
  const std::string bad = path + '\0' + ".txt";
  for (const FileError& error :
       {file_error_of(File::open(bad)), file_error_of(gyre::read_file(bad)),
        file_error_of(write_file(bad, "")), file_error_of(append_file(bad, "x")),
        file_error_of(stat_file(bad)), file_error_of(list_folder(bad)),
        file_error_of(create_folders(bad)), file_error_of(rename_file(bad, path)),
        file_error_of(rename_file(path, bad)), file_error_of(remove_file(bad))}) {
    EXPECT_THAT(error.message(), HasSubstr("NUL byte"));
  }
  EXPECT_EQ(read_file(path), "kept");
}

}  // namespace
}  // namespace gyre::testing
