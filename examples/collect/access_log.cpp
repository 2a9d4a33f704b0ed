// [site:port] host ident user [time] "METHOD target protocol" status size "referrer" "agent"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "parsing.hpp"

namespace collect {
namespace {

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find(' '));
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ', word.size())));
  return word;
}

// Servers write a quote as \" or \x22. The last one of a line may be missing.
std::string_view take_quoted(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.size() - 1, rest.find('"')) + 1);
  std::size_t size = 0;
  while (size < rest.size() && rest[size] != '"') {
    size += rest[size] == '\\' ? 2 : 1;
  }
  const std::string_view text = rest.substr(0, size);
  rest.remove_prefix(std::min(rest.size(), size + 1));
  return text;
}

std::optional<Time> read_time(const std::string& text) {
  std::tm parts{};
  const char* end = strptime(text.c_str(), "%d/%b/%Y:%H:%M:%S %z", &parts);
  if (end == nullptr || *end != '\0') {
    return std::nullopt;
  }
  const long offset = parts.tm_gmtoff;
  return (timegm(&parts) - offset) * 1000;
}

// Any request counts, however odd, so what is not UTF-8 is spelled as in a URL.
std::string as_url(std::string_view bytes) {
  bytes = bytes.substr(0, longest_url);
  if (simdjson::validate_utf8(bytes)) {
    return std::string(bytes);
  }
  std::string text;
  for (const unsigned char byte : bytes) {
    text += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return text.substr(0, longest_url);
}

// Apache's vhost_combined, and others, put more in front of it. It comes before the ident's "-".
std::string_view client_in(std::string_view start) {
  std::vector<std::string_view> words;
  while (!start.empty()) {
    words.push_back(take_word(start));
  }
  const auto ident = std::ranges::find(words, "-");
  if (words.size() > 3 && ident != words.begin() && ident != words.end()) {
    return *std::prev(ident);
  }
  return words.empty() ? "" : words.front();
}

// The event views `texts`.
Parsed read_line(std::string_view line, std::array<std::string, 3>& texts) {
  const std::size_t open = line.find('[');
  const std::size_t close = line.find(']', open);
  if (close == std::string_view::npos || std::ranges::count(line.substr(close), '"') < 2) {
    return std::unexpected("it is not in the common or the combined log format, nor a JSON object");
  }
  const std::optional<Time> time = read_time(std::string(line.substr(open + 1, close - open - 1)));
  if (!time || *time == 0) {
    return std::unexpected("its time is not like [17/May/2015:10:05:03 +0000]");
  }
  std::string_view rest = line.substr(close);
  std::string_view request = take_quoted(rest);
  take_word(request);
  const std::string_view target = request.substr(0, request.rfind(" HTTP/"));
  if (target.empty()) {
    return std::unexpected("its request has no target");
  }
  const std::string_view referrer = take_quoted(rest);
  texts = {as_url(client_in(line.substr(0, open))), as_url(target),
           as_url(referrer == "-" ? "" : referrer)};
  return check({.time = *time, .visitor = texts[0], .page = texts[1], .referrer = texts[2]});
}

}  // namespace

void parse_log_line(std::string_view line, const OnParsed& take) {
  std::array<std::string, 3> texts;
  take(read_line(line, texts));
}

}  // namespace collect
