#include <gtest/gtest.h>

#include <map>
#include <random>

#include "sql/statement.hpp"

namespace gyre::testing {
namespace {

TEST(Placeholders, AreFoundOnlyOutsideQuotesAndComments) {
  using sql::Dialect;
  const std::vector<std::string> common{" ? ",     "'?'", "'it''s ?'", "\"?\"", "-- ?\n",
                                        "/* ? */", "a",   ",",         "1-1"};
  const std::map<Dialect, std::vector<std::string>> own{
      {Dialect::sqlite, {"[?]", "`?`", "'\\'"}},
      {Dialect::postgresql, {"$$?$$", "$a$ $$ ? $a$", "E'\\'?'", "'\\'", "/* /* */ ? */", "??"}},
      {Dialect::mariadb, {"# ?\n", "`?`", "'\\'?'", "1--1"}}};
  std::mt19937 random(1);
  for (const auto& [dialect, pieces] : own) {
    for (int round = 0; round < 300; ++round) {
      std::string text;
      std::size_t marks = 0;
      for (int count = 0; count < 12; ++count) {
        const std::size_t choice = random() % (common.size() + pieces.size());
        text += " " + (choice < common.size() ? common[choice] : pieces[choice - common.size()]);
        marks += choice == 0 ? 1 : 0;
      }
      ASSERT_EQ(sql::Statement::parse(text, dialect).marks.size(), marks) << text;
    }
  }
}

}  // namespace
}  // namespace gyre::testing
