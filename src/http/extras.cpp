#include "http/extras.hpp"

#include <gyre/core/error.hpp>

#include "http/syntax.hpp"

namespace gyre::http {

Extras::~Extras() {
  if (access) {
    access->write(status, grpc_status, reply_size, request_id);
  }
}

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

void Extras::suggest_header(std::string_view name, std::string value) {
  const auto is_same = [&](const Header& each) { return equals_ignoring_case(each.name, name); };
  if (!value.empty() && std::ranges::none_of(headers, is_same)) {
    headers.emplace_back(std::string(name), std::move(value));
  }
}

ReplyHead Extras::begin_reply(const ReplyHead& head, std::uint64_t body_size) {
  status = head.status;
  if (headers.empty() && !packer) {
    return head;
  }
  for (const Header& own : head.headers) {
    if (!equals_ignoring_case(own.name, "set-cookie") && !equals_ignoring_case(own.name, "vary")) {
      remove_header(own.name);
    }
  }
  headers.insert(headers.end(), head.headers.begin(), head.headers.end());
  if (packer && packer->suits({head.status, head.content_type, headers}, body_size)) {
    packer->label(headers);
  } else {
    packer.reset();
  }
  return {head.status, head.content_type, headers};
}

}  // namespace gyre::http
