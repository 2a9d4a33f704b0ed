#include "grpc/fields.hpp"

#include <fmt/core.h>

#include <charconv>

#include "grpc/wire.hpp"
#include "http/header_lines.hpp"
#include "net/percent.hpp"
#include "reflect/base64.hpp"

namespace gyre::grpc {
namespace {

using namespace std::chrono_literals;

struct Unit {
  char letter;
  std::chrono::nanoseconds size;
};
constexpr Unit units[] = {{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}};
constexpr std::size_t most_digits = 8;
constexpr std::int64_t largest_count = 99'999'999;

// Many clients take no more than 8 KiB of trailers, and then lose the code too.
constexpr std::size_t longest_message = 2000;
constexpr std::string_view type_prefix = "type.googleapis.com/";

bool is_printable(char byte) {
  return byte >= ' ' && byte <= '~';
}

bool is_reserved(std::string_view name) {
  constexpr std::string_view names[] = {
      "connection", "content-length",   "content-type",      "date",   "host", "keep-alive",
      "te",         "proxy-connection", "transfer-encoding", "upgrade"};
  return name.starts_with("grpc-") || std::ranges::find(names, name) != std::end(names);
}

std::string encode_binary(std::string_view bytes) {
  std::string text = reflect::encode_base64(bytes);
  text.erase(text.find_last_not_of('=') + 1);
  return text;
}

// It is cut between characters. A space at either end would make the field malformed.
std::string encode_message(std::string_view message) {
  std::string text;
  for (std::size_t index = 0; index < message.size(); ++index) {
    const auto byte = static_cast<unsigned char>(message[index]);
    const bool is_inside_character = (byte & 0xc0) == 0x80 && text.size() < longest_message + 12;
    if (text.size() >= longest_message && !is_inside_character) {
      return text + "...";
    }
    const bool is_edge = index == 0 || index + 1 == message.size();
    if (is_printable(message[index]) && byte != '%' && (byte != ' ' || !is_edge)) {
      text += message[index];
    } else {
      text += fmt::format("%{:02X}", byte);
    }
  }
  return text;
}

// A google.rpc.Status, whose details are each a google.protobuf.Any.
std::string encode_details(const Status& status, std::string_view message) {
  std::string bytes = wire::integer(1, std::to_underlying(status.code)) + wire::bytes(2, message);
  for (const auto& [type, value] : status.details) {
    bytes +=
        wire::bytes(3, wire::bytes(1, std::string(type_prefix) + type) + wire::bytes(2, value));
  }
  return encode_binary(bytes);
}

std::vector<Status::Detail> decode_details(std::string_view text) {
  std::vector<Status::Detail> details;
  const std::string bytes = reflect::decode_base64(text).value_or("");
  for (const wire::Field& field : wire::read(bytes).value_or(std::vector<wire::Field>())) {
    if (const auto any = field.number == 3 ? wire::read(field.bytes) : std::nullopt) {
      const std::string_view url = wire::last(*any, 1).bytes;
      details.emplace_back(std::string(url.substr(url.rfind('/') + 1)),
                           std::string(wire::last(*any, 2).bytes));
    }
  }
  return details;
}

std::string decode_message(std::string_view text) {
  std::string scratch;
  return std::string(net::percent_decode(text, net::Plus::is_itself, scratch));
}

}  // namespace

bool is_grpc_type(std::string_view type) {
  return type.starts_with(grpc_type) &&
         (type.size() == grpc_type.size() || type[grpc_type.size()] == '+' ||
          type[grpc_type.size()] == ';');
}

std::optional<Duration> parse_timeout(std::string_view text) {
  if (text.size() < 2 || text.size() > most_digits + 1) {
    return std::nullopt;
  }
  const Unit* unit = std::ranges::find(units, text.back(), &Unit::letter);
  unsigned count = 0;
  const char* end = std::from_chars(text.begin(), &text.back(), count).ptr;
  if (unit == std::end(units) || end != &text.back()) {
    return std::nullopt;
  }
  // The most hours would overflow as nanoseconds.
  return unit->size >= 1ms ? std::chrono::floor<Duration>(unit->size) * count
                           : std::chrono::ceil<Duration>(unit->size * count);
}

// Whole milliseconds at the finest: a value that repeats costs one byte in HPACK.
std::string format_timeout(std::chrono::nanoseconds span) {
  span = std::max(span, 1ns);
  const Unit* unit = &units[2];
  while ((span - 1ns) / unit->size >= largest_count) {
    ++unit;
  }
  return std::to_string(((span - 1ns) / unit->size) + 1) + unit->letter;
}

http::Header encode_metadatum(std::string_view name, std::string_view value) {
  static constexpr http::ByteSet name_bytes("_-.");
  http::Header header{reflect::to_lower(name), {}};
  const bool is_binary = header.name.ends_with("-bin");
  const char* problem = nullptr;
  if (name.empty() || !name_bytes.contains_all(name)) {
    problem = R"(needs a name of letters, digits, "_", "-" and ".")";
  } else if (is_reserved(header.name)) {
    problem = "is written by Gyre; leave it out";
  } else if (!is_binary && !std::ranges::all_of(value, is_printable)) {
    problem = R"(is not printable ASCII; end its name in "-bin")";
  }
  if (problem != nullptr) {
    throw Error(Code::internal, fmt::format("the metadata {} {}", reflect::quote(name), problem));
  }
  header.value = is_binary ? encode_binary(value) : std::string(value);
  return header;
}

Metadata read_metadata(std::string_view lines) {
  Metadata all;
  while (!lines.empty()) {
    auto [name, value] = http::take_header(lines);
    if (is_reserved(name)) {
      continue;
    }
    if (!name.ends_with("-bin")) {
      all.emplace_back(std::string(name), std::string(value));
      continue;
    }
    // A proxy may have joined several with commas.
    do {
      if (auto bytes = reflect::decode_base64(http::trim(http::take_until(value, ',')))) {
        all.emplace_back(std::string(name), std::move(*bytes));
      }
    } while (!value.empty());
  }
  return all;
}

std::optional<std::string> Metadata::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      *this, [&](const Metadatum& each) { return http::equals_ignoring_case(each.name, name); });
  return found != end() ? std::optional(found->value) : std::nullopt;
}

void write_status(const Status& status, Buffer& lines) {
  http::append_header(lines, "grpc-status", std::to_string(std::to_underlying(status.code)));
  const std::string message = encode_message(status.message);
  if (!message.empty()) {
    http::append_header(lines, "grpc-message", message);
  }
  if (!status.details.empty()) {
    http::append_header(lines, "grpc-status-details-bin",
                        encode_details(status, decode_message(message)));
  }
}

std::optional<Status> read_status(std::string_view lines) {
  Status status;
  bool is_found = false;
  while (!lines.empty()) {
    const auto [name, value] = http::take_header(lines);
    if (name == "grpc-status") {
      unsigned code = 0;
      const auto [end, problem] = std::from_chars(value.begin(), value.end(), code);
      const bool is_known = end == value.end() && problem == std::errc{} &&
                            code <= unsigned{std::to_underlying(StatusCode::unauthenticated)};
      status.code = is_known ? static_cast<StatusCode>(code) : StatusCode::unknown;
      is_found = true;
    } else if (name == "grpc-message") {
      status.message = decode_message(value);
    } else if (name == "grpc-status-details-bin") {
      status.details = decode_details(value);
    }
  }
  return is_found ? std::optional(std::move(status)) : std::nullopt;
}

}  // namespace gyre::grpc
