#include "http/router.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <gyre/core/error.hpp>

#include "net/percent.hpp"

namespace gyre::http {
namespace {

int compare(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) {
    return left.size() < right.size() ? -1 : 1;
  }
  return left.compare(right);
}

}  // namespace

Router::Node& Router::Node::child_for(const Segment& segment) {
  if (segment.kind == Segment::Kind::literal) {
    const auto place = std::ranges::find_if(
        literals, [&](const Node& node) { return compare(node.literal, segment.text) >= 0; });
    const bool exists = place != literals.end() && place->literal == segment.text;
    return exists ? *place : *literals.insert(place, Node{.literal = segment.text});
  }
  std::unique_ptr<Node>& child = segment.kind == Segment::Kind::parameter ? parameter : wildcard;
  if (!child) {
    child = std::make_unique<Node>();
  }
  return *child;
}

const Router::Node* Router::Node::find_literal(std::string_view text) const {
  std::size_t low = 0;
  std::size_t high = literals.size();
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    const int order = compare(literals[middle].literal, text);
    if (order == 0) {
      return &literals[middle];
    }
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return nullptr;
}

const Route* Router::Node::route_for(std::string_view method) const {
  const Route* fallback = nullptr;
  for (const auto& route : routes) {
    if (route->method == method) {
      return route.get();
    }
    if ((route->method.empty() && fallback == nullptr) ||
        (method == "HEAD" && route->method == "GET")) {
      fallback = route.get();
    }
  }
  return fallback;
}

void Router::add(Route route) {
  Node* node = &root_;
  for (const Segment& segment : route.segments) {
    node = &node->child_for(segment);
  }
  for (const auto& other : node->routes) {
    if (other->method == route.method) {
      throw Error(Code::internal,
                  fmt::format(R"(the routes "{}" and "{}" take the same requests; remove one)",
                              other->cmd.route, route.cmd.route));
    }
  }
  node->routes.push_back(std::make_unique<Route>(std::move(route)));
}

// Each node is visited once at most, so the cost is bounded by the routes, not by the path.
template <class Accept>
const Route* Router::search(const Node& node, std::string_view path, const Accept& accept) {
  if (path.empty()) {
    return accept(node);
  }
  const char* end = path.begin() + 1;
  bool has_escape = false;
  for (; end != path.end() && *end != '/'; ++end) {
    has_escape |= *end == '%';
  }
  const std::string_view segment(path.begin() + 1, end);
  const std::string_view rest(end, path.end());

  const Node* literal = nullptr;
  if (has_escape) [[unlikely]] {
    std::string scratch;
    literal = node.find_literal(net::percent_decode(segment, net::Plus::is_itself, scratch));
  } else {
    literal = node.find_literal(segment);
  }
  const Route* found = literal != nullptr ? search(*literal, rest, accept) : nullptr;
  if (found == nullptr && node.parameter && !segment.empty()) {
    found = search(*node.parameter, rest, accept);
  }
  if (found == nullptr && node.wildcard) {
    found = accept(*node.wildcard);
  }
  return found;
}

const Route* Router::find(std::string_view method, std::string_view path) const {
  if (!path.starts_with('/')) {
    return nullptr;
  }
  return search(root_, path, [&](const Node& node) { return node.route_for(method); });
}

std::string Router::methods_for(std::string_view path) const {
  std::set<std::string_view> methods;
  search(root_, path, [&](const Node& node) -> const Route* {
    for (const auto& route : node.routes) {
      methods.insert({route->method, route->method == "GET" ? "HEAD" : "OPTIONS", "OPTIONS"});
    }
    return nullptr;
  });
  return fmt::to_string(fmt::join(methods, ", "));
}

}  // namespace gyre::http
