#include "sql/statement.hpp"
#include "trial.hpp"

void gyre::fuzz::run_trial(FuzzedDataProvider& input) {
  const auto dialect = static_cast<sql::Dialect>(input.ConsumeIntegralInRange(0, 2));
  const std::string text = input.ConsumeRemainingBytesAsString();
  const sql::Statement statement = sql::Statement::parse(text, dialect);
  for (const sql::Statement::Mark& mark : statement.marks) {
    require(text.at(mark.offset) == '?', "each mark is at a placeholder");
  }
  require(dialect == sql::Dialect::postgresql || statement.text == text,
          "only PostgreSQL's text is rewritten");
}
