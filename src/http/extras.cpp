#include "http/extras.hpp"

#include <gyre/core/error.hpp>

#include "http/syntax.hpp"

namespace gyre::http {

void Extras::add_header(std::string_view name, std::string_view value) {
  if (has_replied()) {
    throw Error(Code::internal, "set the reply's headers before its first piece is written");
  }
  check_header(name, value);
  headers.emplace_back(std::string(name), std::string(value));
}

void Extras::remove_header(std::string_view name) {
  std::erase_if(headers, [&](const Header& each) { return equals_ignoring_case(each.name, name); });
}

ReplyHead Extras::begin_reply(const ReplyHead& head) {
  status = head.status;
  if (headers.empty()) {
    return head;
  }
  for (const Header& own : head.headers) {
    if (!equals_ignoring_case(own.name, "set-cookie") && !equals_ignoring_case(own.name, "vary")) {
      remove_header(own.name);
    }
  }
  headers.insert(headers.end(), head.headers.begin(), head.headers.end());
  return {head.status, head.content_type, headers};
}

}  // namespace gyre::http
