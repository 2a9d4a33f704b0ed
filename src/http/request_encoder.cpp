#include "http/request_encoder.hpp"

#include <fmt/core.h>

#include <gyre/core/error.hpp>

#include "http/header_lines.hpp"
#include "observe/trace_headers.hpp"

namespace gyre::http {

// RFC 9110 8.6: a method that expects content says so even if there is none.
std::optional<std::uint64_t> announced_size(const ClientRequest& request) {
  const std::string_view method = request.method;
  if (request.source) {
    return request.source_size;
  }
  if (!request.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    return request.body.size();
  }
  return std::nullopt;
}

void add_trace_headers(std::vector<Header>& headers) {
  const TraceContext* context = trace::shared_context();
  if (context != nullptr && !has_header(headers, "traceparent")) {
    headers.push_back({"traceparent", trace::write_traceparent(*context)});
    if (!context->state.empty() && !has_header(headers, "tracestate")) {
      headers.push_back({"tracestate", std::string(context->state)});
    }
  }
}

bool has_header(std::span<const Header> headers, std::string_view name) {
  return std::ranges::any_of(
      headers, [&](const Header& header) { return equals_ignoring_case(header.name, name); });
}

void check_request_headers(std::span<const Header> headers) {
  for (const auto& [name, value] : headers) {
    if (!is_token(name)) {
      throw Error(Code::internal, reflect::quote(name) + " is not a header name");
    }
    if (std::ranges::any_of(value, is_control)) {
      throw Error(Code::internal, fmt::format("the header {} holds a control character", name));
    }
  }
  for (const std::string_view own :
       {"Connection", "Content-Length", "Content-Type", "Transfer-Encoding", "Upgrade"}) {
    if (has_header(headers, own)) {
      throw Error(Code::internal,
                  fmt::format("the header {} is written by Gyre; {}", own,
                              own == "Content-Type" ? "set content_type" : "leave it out"));
    }
  }
}

void check_request(const Errand& errand) {
  const ClientRequest& request = errand.request;
  const auto needs_escape = [](unsigned char byte) { return byte <= ' ' || byte >= 0x7f; };
  if (!is_token(request.method) || request.method == "CONNECT") {
    throw Error(Code::internal, reflect::quote(request.method) + " is not a method to send");
  }
  if (std::ranges::any_of(errand.location.target, needs_escape)) {
    throw Error(Code::internal,
                "the target holds a space, a control character or a byte beyond ASCII; "
                R"(have values escaped, as in {"/users/{}", name})");
  }
  if (std::ranges::any_of(request.content_type, is_control)) {
    throw Error(Code::internal, "the request's content type holds a control character");
  }
  if (request.source && !request.body.empty()) {
    throw Error(Code::internal, "give a request a body or a source, not both");
  }
  check_request_headers(request.headers);
}

void write_request_head(Buffer& out, const Errand& errand) {
  const ClientRequest& request = errand.request;
  out.append(request.method);
  out.push_back(' ');
  out.append(errand.location.target);
  out.append(" HTTP/1.1\r\n");
  if (!has_header(request.headers, "host") && !has_header(errand.standing_headers, "host")) {
    append_header(out, "Host", errand.location.host());
  }
  for_each_header(errand, [&](auto name, auto value) { append_header(out, name, value); });
  if (!errand.upgrade.empty()) {
    append_header(out, "Connection", "Upgrade");
    append_header(out, "Upgrade", errand.upgrade);
  }
  if (const std::optional<std::uint64_t> size = announced_size(request)) {
    append_header(out, "Content-Length", std::to_string(*size));
  } else if (request.source) {
    append_header(out, "Transfer-Encoding", "chunked");
  }
  out.append("\r\n");
}

}  // namespace gyre::http
