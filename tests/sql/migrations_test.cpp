#include <fmt/core.h>

#include "sql/sql_test.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Migrations : public SqlTest {
 protected:
  std::vector<std::string> command() const {
    return {
        built("bin/gyre"), "migrate",
        folder.write(
            "gyre.toml",
            fmt::format("modules = ['none']\n[sql.shop]\nurl = '{}'\nmigrations = 'steps'", url))};
  }
  std::string migrate() const {
    Process process(command());
    const int status = process.wait();
    return fmt::format("{} {}", status, process.output());
  }
};
INSTANTIATE_TEST_SUITE_P(On, Migrations, ::testing::Values("sqlite", "postgresql", "mariadb"),
                         name_of_database);

TEST_P(Migrations, AreAppliedOnceAndInOrderByManyAtOnce) {
  folder.write("steps/2_table.sql",
               "\uFEFF-- Notes\r\nBEGIN;\r\nCREATE TABLE notes (n INTEGER);\r\nCOMMIT;\r\n");
  folder.write("steps/10-rows.SQL", "INSERT INTO notes VALUES (1);\nINSERT INTO notes VALUES (2)");
  folder.write("steps/11.sql",
               is("postgresql") ? "-- gyre: no transaction\nCREATE INDEX CONCURRENTLY ON notes (n)"
                                : "-- Nothing yet\n");
  folder.write("steps/README.md", "");
  const std::vector<std::string> words = command();
  std::array<Process, 3> racing{Process(words), Process(words), Process(words)};
  for (Process& process : racing) {
    EXPECT_EQ(process.wait(), 0) << process.output();
  }
  EXPECT_EQ(ask("SELECT count(*) FROM notes"), "2");

  folder.write(
      "steps/10-rows.SQL",
      "-- A comment may change.\nINSERT INTO notes VALUES (1);  INSERT INTO notes VALUES (2)");
  folder.write("steps/12.sql", "INSERT INTO notes VALUES (3); INSERT INTO nowhere VALUES (4);");
  EXPECT_THAT(migrate(), AllOf(HasSubstr("1 gyre: shop: 12.sql: "), HasSubstr("nowhere")));
  folder.write("steps/12.sql", "INSERT INTO notes VALUES (3);");
  EXPECT_EQ(migrate(), "0 shop: applied 12.sql\nshop: up to date\n");
  EXPECT_EQ(ask("SELECT count(*) FROM notes"), "3");

  if (is("sqlite")) {
    ask("CREATE TABLE old (id INTEGER PRIMARY KEY); CREATE TABLE child (id REFERENCES old ON "
        "DELETE CASCADE); INSERT INTO old VALUES (1); INSERT INTO child VALUES (1)");
    folder.write("steps/20.sql", "DROP TABLE old; CREATE TABLE old (id INTEGER PRIMARY KEY)");
    EXPECT_THAT(migrate(), HasSubstr("rows of child that refer to nothing"));
    folder.write(
        "steps/20.sql",
        "DROP TABLE old; CREATE TABLE old (id INTEGER PRIMARY KEY); INSERT INTO old VALUES (1)");
    EXPECT_THAT(migrate(), HasSubstr("up to date"));
    EXPECT_EQ(ask("SELECT id FROM child"), "1");
  }

  for (const auto& [file, text, complaint] : std::vector<std::array<std::string, 3>>{
           {"3.sql", "", "give it a higher number"},
           {"012.sql", "", "the same number"},
           {"next.sql", "", "start with its number"},
           {"13.sql", "SELECT 1; COMMIT; SELECT 2", "transactions of its own"},
           {"13.sql", "\xff\xfe", "UTF-8"},
           {"12.sql", "SELECT 1", "is not as it was"}}) {
    const std::string path = folder.write("steps/" + file, text);
    EXPECT_THAT(migrate(), HasSubstr(complaint));
    std::filesystem::remove(path);
  }
}

}  // namespace
}  // namespace gyre::testing
