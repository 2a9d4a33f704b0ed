#include "http/access_record.hpp"

#include <gyre/observe/log.hpp>

#include "core/presence.hpp"
#include "http/http_exchange.hpp"

namespace gyre::http {

// The query is left out, since it may hold a secret.
AccessRecord::AccessRecord(const HttpExchange& exchange, const Head* head)
    : activity_(&exchange.activity()) {
  constexpr std::size_t longest_agent = 256;
  if (head != nullptr) {
    method_ = head->method;
    path_ = head->path;
    user_agent_ = exchange.header("user-agent").value_or("").substr(0, longest_agent);
  }
  try {
    client_ = (head != nullptr ? exchange.client() : exchange.connection().peer_address()).host();
  } catch (const Error&) {
    // Ignored: a client that has reset its connection has no address.
  }
}

void AccessRecord::write(int status, std::optional<int> grpc_status, std::uint64_t body_size,
                         std::string_view request_id) const {
  constexpr int client_has_left = 499;
  const auto taken = std::chrono::floor<std::chrono::microseconds>(Clock::now() - start_);
  const Presence presence(*activity_);
  const auto write_with = [&](auto... more) {
    log::info("request", {{"client", client_},
                          {"method", method_},
                          {"path", path_},
                          {"status", status != 0 ? status : client_has_left},
                          {"bytes", body_size},
                          {"microseconds", taken.count()},
                          {"request_id", request_id},
                          {"user_agent", user_agent_},
                          more...});
  };
  if (grpc_status) {
    write_with(log::Field("grpc_status", *grpc_status));
  } else {
    write_with();
  }
}

}  // namespace gyre::http
