#include "load/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <random>
#include <stdexcept>
#include <utility>

#include "wire/number.hpp"
#include "wire/plaintext.hpp"

namespace bench {
namespace {

[[noreturn]] void reject(std::string_view request, std::string_view body, std::string_view wanted) {
  throw std::runtime_error(fmt::format("{} gave '{}' instead of {}",
                                       request.substr(0, request.find(" HTTP/")),
                                       body.substr(0, 512), wanted));
}

std::optional<std::size_t> parse_hits(std::string_view body) {
  constexpr std::string_view opening = R"({"hits":)";
  if (!body.starts_with(opening) || !body.ends_with('}')) {
    return std::nullopt;
  }
  return parse_number(body.substr(opening.size(), body.size() - opening.size() - 1));
}

}  // namespace

FixedScript::FixedScript(std::string_view path, std::string body, std::string_view headers)
    : request_(format_request("GET", path, headers)), body_(std::move(body)) {}

void FixedScript::post(std::string_view path, std::string_view json) {
  request_ = format_request(
      "POST", path,
      fmt::format("Content-Type: application/json\r\nContent-Length: {}\r\n", json.size()));
  request_ += json;
}

std::size_t FixedScript::write_request(std::string& output) {
  output += request_;
  return 0;
}

void FixedScript::check_reply(std::size_t /*ticket*/, std::string_view body) {
  if (body != body_) {
    reject(request_, body, fmt::format("'{}'", body_));
  }
}

MixedScript::MixedScript(FixedScript light, FixedScript heavy)
    : light_(std::move(light)), heavy_(std::move(heavy)) {}

std::size_t MixedScript::write_request(std::string& output) {
  const std::size_t ticket = next_++;
  script_for(ticket).write_request(output);
  return ticket;
}

void MixedScript::check_reply(std::size_t ticket, std::string_view body) {
  script_for(ticket).check_reply(ticket, body);
}

CounterScript::CounterScript(std::string_view path, std::size_t keys, std::string_view headers) {
  // Keys of its own let each run count from zero, whatever the server has seen before.
  const unsigned run = std::random_device{}();
  const std::string post_headers = fmt::format("Content-Length: 0\r\n{}", headers);
  for (std::size_t key = 0; key < keys; ++key) {
    const std::string target = fmt::format("{}/{:08x}-{}", path, run, key);
    counters_.push_back({.post = format_request("POST", target, post_headers),
                         .get = format_request("GET", target, headers)});
  }
}

std::size_t CounterScript::write_request(std::string& output) {
  const std::size_t ticket = next_++ % counters_.size();
  Counter& counter = counters_[ticket];
  if (is_auditing_) {
    output += counter.get;
  } else {
    output += counter.post;
    ++counter.posts;
  }
  return ticket;
}

void CounterScript::check_reply(std::size_t ticket, std::string_view body) {
  Counter& counter = counters_[ticket];
  const std::size_t hits = parse_hits(body).value_or(0);
  if (!is_auditing_) {
    // POSTs on different connections may overtake each other, so only the range is known yet.
    if (hits == 0 || hits > counter.posts) {
      reject(counter.post, body, fmt::format("a count from 1 to {}", counter.posts));
    }
    counter.sum_of_replies += hits;
    return;
  }
  if (hits != counter.posts) {
    reject(counter.get, body, fmt::format("a count of {}", counter.posts));
  }
  if (counter.sum_of_replies != hits * (hits + 1) / 2) {
    reject(counter.post, "some count twice", fmt::format("each from 1 to {} once", hits));
  }
}

std::size_t CounterScript::begin_audit() {
  is_auditing_ = true;
  return std::min(std::exchange(next_, 0), counters_.size());
}

}  // namespace bench
