#include "net/url.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "net/percent.hpp"
#include "reflect/wording.hpp"

namespace gyre::net {
namespace {

std::string decoded(std::string_view text) {
  std::string scratch;
  return std::string(percent_decode(text, Plus::is_itself, scratch));
}

}  // namespace

using reflect::take_until;

std::optional<Url> Url::parse(std::string_view text) {
  const std::size_t scheme_end = text.find_first_of(":/?#");
  if (scheme_end == std::string_view::npos || !text.substr(scheme_end).starts_with("://")) {
    return std::nullopt;
  }
  Url url{.scheme = reflect::to_lower(text.substr(0, scheme_end))};
  text.remove_prefix(scheme_end + 3);
  text = text.substr(0, text.find('#'));
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  text.remove_prefix(authority.size());
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    std::string_view login = authority.substr(0, at);
    const bool has_password = login.contains(':');
    url.user = decoded(take_until(login, ':'));
    url.password = has_password ? std::optional(decoded(login)) : std::nullopt;
    authority.remove_prefix(at + 1);
  }
  url.hosts = authority;
  url.path = take_until(text, '?');
  url.query = text;
  return url;
}

std::vector<std::string> Url::endpoints(unsigned default_port) const {
  std::vector<std::string> all;
  for (std::string_view rest = hosts; !rest.empty();) {
    const std::string_view host = take_until(rest, ',');
    const bool has_port = host.contains(':') && !host.ends_with(']');
    all.push_back(has_port ? std::string(host) : fmt::format("{}:{}", host, default_port));
  }
  return all;
}

std::map<std::string, std::string> Url::parameters() const {
  std::map<std::string, std::string> all;
  for (std::string_view rest = query; !rest.empty();) {
    std::string_view pair = take_until(rest, '&');
    const std::string name = decoded(take_until(pair, '='));
    all[name] = decoded(pair);
  }
  return all;
}

}  // namespace gyre::net
