#include <regex>

#include "collect/collect_test.hpp"

namespace gyre::testing {
namespace {

class Import : public CollectTest {
 protected:
  /// Gives the log.
  std::string import(const std::string& path) {
    finish();
    start({"settings.collect.import=" + path});
    wait_until([&] {
      return master->output().contains("\"imported\"") ||
             master->output().contains("cannot import");
    });
    return master->output();
  }
};

const std::string hit =
    R"(192.0.2.1 - ann [17/May/2015:10:05:03 +0200] "GET /a?b=%zz HTTP/1.1" 200 5 "-" "a \"b\"")";

TEST_F(Import, CountsARealLogOnceThoughItsNodeIsKilledHalfWay) {
  const std::string log = GYRE_DATA_FOLDER "/access-log/access.log";
  if (!std::filesystem::exists(log)) {
    GTEST_SKIP() << "there is no " << log;
  }
  start({"settings.collect.import=" + log, "settings.collect.import_rate=5000"});
  wait_until([&] { return summary().events >= 2000; });
  crash();
  EXPECT_THAT(import(log), HasSubstr(R"("skipped":0)"));
  const Summary all = summary();
  EXPECT_EQ(all.events, 10'000);
  EXPECT_NEAR(all.visitors, 1753, 35);
  EXPECT_EQ(all.visits, 3052);
  EXPECT_EQ(std::vector(all.top_pages.begin(), all.top_pages.begin() + 3),
            (std::vector<Summary::Page>{
                {"/favicon.ico", 807}, {"/style2.css", 546}, {"/reset.css", 538}}));
}

TEST_F(Import, TakesIdenticalLinesAsSeparateEventsAndNoLineTwiceHoweverItIsSaved) {
  const std::string lines = hit + "\n" + hit + "\nA title\n" + view("1", "bob", "/b");
  EXPECT_THAT(import(folder.write("first.log", lines)),
              HasSubstr(R"("line":3,"error":"it is not in the common)"));
  EXPECT_EQ(summary().top_pages, (std::vector<Summary::Page>{{"/a?b=%zz", 2}, {"/b", 1}}));
  EXPECT_THAT(query("minutes?to=2015-05-17T08:05:00Z&minutes=1").body, HasSubstr("[2]"));

  for (const char* ending : {"\r\n\r\n", "\r"}) {
    import(folder.write("saved.log",
                        "\xef\xbb\xbf" + std::regex_replace(lines, std::regex("\n"), ending)));
    EXPECT_EQ(summary().events, 3);
  }
  for (const std::size_t written : {std::size_t{52}, hit.size() - 5, hit.size()}) {
    import(folder.write("grown.log", lines + hit.substr(0, written)));
  }
  EXPECT_EQ(summary().events, 4);
  wait_until([&] { return query("import").body.contains(R"("lines":5,"done":5)"); });
}

TEST_F(Import, CountsOnlyWhatIsNewInAFileThatHasBeenMendedOrCut) {
  const std::string other = std::regex_replace(hit, std::regex("/a"), "/b");
  import(folder.write("first.log", hit + "\njunk\n" + hit + "\n" + hit));
  import(folder.write("mended.log", hit + "\n" + other + "\n" + hit + "\n" + hit));
  import(folder.write("cut.log", other + "\n" + hit));
  EXPECT_EQ(summary().top_pages, (std::vector<Summary::Page>{{"/a?b=%zz", 3}, {"/b?b=%zz", 1}}));
}

TEST_F(Import, FindsTheClientBehindASiteOrAByteOrderMark) {
  import(folder.write("sites.log", hit + "\nexample.com:80 " + hit + "\n\xef\xbb\xbf" + hit));
  EXPECT_EQ(summary().events, 3);
  EXPECT_EQ(summary().visitors, 1);
}

TEST_F(Import, SaysWhyAFileCannotBeRead) {
  EXPECT_THAT(import(folder.write("wide.log", "\xff\xfe")), HasSubstr("UTF-16"));
  EXPECT_THAT(import(folder.write("table.csv", "a,b\n1,2\n")),
              HasSubstr("none of its lines is an event"));
  EXPECT_THAT(import(folder.path("absent.log")), HasSubstr("No such file"));
}

}  // namespace
}  // namespace gyre::testing
