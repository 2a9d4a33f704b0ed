#include "http/jwt_token.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include <gyre/reflect/json.hpp>

#include "reflect/base64.hpp"
#include "reflect/wording.hpp"

namespace gyre::http {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t longest_token = std::size_t{16} * 1024;

struct JwtHeader {
  std::string alg;
  std::optional<std::string> kid;
  std::optional<std::vector<std::string>> crit;
};

std::string encode_part(std::string_view bytes) {
  std::string text = reflect::encode_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

// Only one spelling is taken, so that a list of revoked tokens cannot be evaded by padding.
std::string decode_part(std::string_view text) {
  std::optional<std::string> bytes = reflect::decode_base64(text);
  if (!bytes || encode_part(*bytes) != text) {
    refuse_token("is not three parts in base64url");
  }
  return std::move(*bytes);
}

std::chrono::duration<double> unix_time() {
  return WallClock::now().time_since_epoch();
}

std::optional<dom::element> find_claim(dom::object claims, std::string_view name) {
  std::optional<dom::element> found;
  for (const dom::key_value_pair claim : claims) {
    if (claim.key == name && std::exchange(found, claim.value)) {
      refuse_token(fmt::format("has {} twice", name));
    }
  }
  return found;
}

std::optional<std::chrono::duration<double>> find_time(dom::object claims, std::string_view name) {
  const std::optional<dom::element> claim = find_claim(claims, name);
  double seconds = 0;
  if (claim && claim->get(seconds) != simdjson::SUCCESS) {
    refuse_token(fmt::format("has an {} that is not a number", name));
  }
  return claim ? std::optional(std::chrono::duration<double>(seconds)) : std::nullopt;
}

bool is_text(dom::element claim, std::string_view wanted) {
  std::string_view text;
  return claim.get(text) == simdjson::SUCCESS && text == wanted;
}

bool is_or_lists(dom::element claim, std::string_view wanted) {
  dom::array list;
  if (claim.get(list) != simdjson::SUCCESS) {
    return is_text(claim, wanted);
  }
  bool is_listed = false;
  for (const dom::element entry : list) {
    is_listed |= is_text(entry, wanted);
  }
  return is_listed;
}

void check_time_fields(const reflect::Type& type) {
  for (const reflect::Field& field : type.fields()) {
    const reflect::Kind kind = field.type->kind;
    if ((field.name == "exp" || field.name == "nbf" || field.name == "iat") &&
        kind != reflect::Kind::signed_integer && kind != reflect::Kind::unsigned_integer) {
      throw Error(Code::internal,
                  fmt::format("to be signed, {}::{} has to be an integer: seconds since 1970",
                              type.name, field.name));
    }
  }
}

}  // namespace

void refuse_token(std::string_view problem) {
  throw Error(Code::unauthenticated, fmt::format("the token {}", problem));
}

JwtToken::JwtToken(std::string_view text) : signed_text(text.substr(0, text.rfind('.'))) {
  if (text.size() > longest_token) {
    refuse_token("is longer than 16 KiB");
  }
  if (std::ranges::count(text, '.') != 2) {
    refuse_token("is not three parts in base64url");
  }
  const std::string header_json = decode_part(reflect::take_until(text, '.'));
  payload = decode_part(reflect::take_until(text, '.'));
  signature = decode_part(text);
  JwtHeader header;
  try {
    header = from_json<JwtHeader>(header_json);
  } catch (const Error& error) {
    refuse_token("has a malformed header: " + error.message());
  }
  // RFC 7515 4.1.11.
  if (header.crit) {
    refuse_token("needs an extension that is not supported");
  }
  algorithm = std::move(header.alg);
  key_id = std::move(header.kid);
}

void JwtToken::check_claims(const JwtOptions& options) const {
  thread_local dom::parser parser;
  dom::object claims;
  if (parser.parse(payload).get(claims) != simdjson::SUCCESS) {
    refuse_token("has claims that are not a JSON object");
  }
  const auto now = unix_time();
  const auto expiry = find_time(claims, "exp");
  if (expiry ? now - options.leeway >= *expiry : options.require_expiry) {
    refuse_token(expiry ? "has expired" : "has no exp");
  }
  if (const auto start = find_time(claims, "nbf"); start && now + options.leeway < *start) {
    refuse_token("is not valid yet");
  }
  const std::optional<dom::element> issuer = find_claim(claims, "iss");
  if (options.issuer && !(issuer && is_text(*issuer, *options.issuer))) {
    refuse_token("is from another issuer");
  }
  // RFC 7519 4.1.3: a token that names an audience is for nobody else.
  const std::optional<dom::element> audience = find_claim(claims, "aud");
  if ((audience || options.audience) && options.audience != "*" &&
      !(audience && options.audience && is_or_lists(*audience, *options.audience))) {
    refuse_token("is for another audience");
  }
}

std::string write_token(const JwtKey& key, const JwtOptions& options, const reflect::Type& type,
                        const void* claims, Duration lifetime) {
  check_time_fields(type);
  Buffer payload;
  reflect::write_json(type, claims, payload);
  payload.truncate(payload.size() - 1);
  const auto add = [&](std::string_view name, const auto& value) {
    if (std::ranges::count(type.fields(), name, &reflect::Field::name) == 0) {
      payload.append(
          fmt::format(R"({}"{}":{})", payload.size() > 1 ? "," : "", name, to_json(value)));
    }
  };
  const auto now = std::chrono::floor<std::chrono::seconds>(unix_time());
  add("iat", now.count());
  if (lifetime != forever) {
    add("exp", (now + std::chrono::ceil<std::chrono::seconds>(lifetime)).count());
  }
  if (options.issuer) {
    add("iss", *options.issuer);
  }
  if (options.audience && options.audience != "*") {
    add("aud", *options.audience);
  }
  payload.push_back('}');
  const std::string header =
      fmt::format(R"({{"alg":"{}","typ":"JWT"{}}})", key.algorithm(),
                  options.key_id ? R"(,"kid":)" + to_json(*options.key_id) : "");
  const std::string text = encode_part(header) + "." + encode_part(payload.view());
  std::string token = text + "." + encode_part(key.sign(text));
  if (token.size() > longest_token) {
    throw Error(Code::internal,
                fmt::format("a token of {} would be longer than 16 KiB", type.name));
  }
  return token;
}

}  // namespace gyre::http
