#include "http/location.hpp"

#include <fmt/core.h>

#include <gyre/net/address.hpp>

namespace gyre::http {
namespace {

// RFC 3986 5.2.4, for a path that starts with "/".
std::string without_dot_segments(std::string_view path) {
  std::string kept;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment == "/.." && !kept.empty()) {
      kept.erase(kept.rfind('/'));
    }
    if (segment != "/." && segment != "/..") {
      kept += segment;
    } else if (path.empty()) {
      kept += '/';
    }
  }
  return kept;
}

bool has_scheme(std::string_view reference) {
  const std::size_t end = reference.find_first_of(":/?");
  return end != std::string_view::npos && reference[end] == ':';
}

}  // namespace

void append_escaped(std::string& out, std::string_view text, const ByteSet& kept) {
  for (const char byte : text) {
    if (kept.contains(byte)) {
      out += byte;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
  }
}

std::optional<Location> Location::from(const net::Url& url) {
  static constexpr ByteSet host_bytes("-._:[]");
  const bool is_tls = url.scheme == "https" || url.scheme == "wss";
  if ((!is_tls && url.scheme != "http" && url.scheme != "ws") || url.hosts.empty() ||
      !host_bytes.contains_all(url.hosts)) {
    return std::nullopt;
  }
  const unsigned default_port = is_tls ? 443 : 80;
  const std::string endpoint = reflect::to_lower(url.endpoints(default_port).front());
  const auto parts = net::HostAndPort::parse(endpoint);
  // `connect` would take the host "unix" for a socket's path.
  if (!parts || parts->host.empty() || parts->host == "unix") {
    return std::nullopt;
  }
  return Location{
      fmt::format("{}://{}{}", is_tls ? "https" : "http", endpoint.substr(0, endpoint.rfind(':')),
                  parts->port == default_port ? "" : fmt::format(":{}", parts->port)),
      fmt::format("{}{}{}", url.path.empty() ? "/" : url.path, url.query.empty() ? "" : "?",
                  url.query)};
}

std::string Location::host_name() const {
  return std::string(net::HostAndPort::parse(endpoint())->host);
}

std::string Location::endpoint() const {
  return net::Url{.hosts = std::string(host())}.endpoints(is_tls() ? 443 : 80).front();
}

std::optional<Location> Location::resolve(std::string_view reference) const {
  // Servers send spaces and UTF-8 as they are, and browsers escape them.
  static constexpr ByteSet url_bytes("-._~:/?[]@!$&'()*+,;=%");
  reference = reference.substr(0, reference.find('#'));
  std::string text;
  if (reference.starts_with("//")) {
    text = is_tls() ? "https:" : "http:";
  } else if (reference.starts_with('/')) {
    text = origin;
  } else if (!has_scheme(reference)) {
    const std::string_view path = without_query(target);
    text = origin;
    text += reference.empty()            ? std::string_view(target)
            : reference.starts_with('?') ? path
                                         : path.substr(0, path.rfind('/') + 1);
  }
  append_escaped(text, reference, url_bytes);
  std::optional<net::Url> url = net::Url::parse(text);
  if (!url || !url->user.empty() || url->password) {
    return std::nullopt;
  }
  url->path = without_dot_segments(url->path);
  return from(*url);
}

}  // namespace gyre::http
