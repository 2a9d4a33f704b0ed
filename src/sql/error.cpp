#include <gyre/sql/error.hpp>

namespace gyre::sql {
namespace {

gyre::Error summarise(Fault fault, const std::string& detail) {
  switch (fault) {
    case Fault::unique:
      return {Code::conflict, "that exists already"};
    case Fault::foreign_key:
      return {Code::conflict, "that refers to something that does not exist, or is still in use"};
    default:
      return {fault == Fault::contention ? Code::unavailable : Code::internal,
              "the database refused a statement: " + detail};
  }
}

}  // namespace

Error::Error(Fault fault, std::string detail, std::string sqlstate, std::string constraint)
    : gyre::Error(summarise(fault, detail)),
      fault_(fault),
      detail_(std::move(detail)),
      sqlstate_(std::move(sqlstate)),
      constraint_(std::move(constraint)) {}

}  // namespace gyre::sql
