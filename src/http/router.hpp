// Finds the route for a method and a path. At each segment a literal beats a parameter, which
// beats a wildcard, so the order in which routes were listed does not matter.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "http/route.hpp"

namespace gyre::http {

class Router {
 public:
  /// Throws if another route takes the same requests.
  void add(Route route);

  /// A GET route also serves HEAD. `path` is as the client sent it.
  const Route* find(std::string_view method, std::string_view path) const;

  /// The value of an Allow header; empty if no route has the path.
  std::string methods_for(std::string_view path) const;

 private:
  struct Node {
    std::string literal;
    std::vector<Node> literals;  // sorted by length, then by bytes
    std::unique_ptr<Node> parameter;
    std::unique_ptr<Node> wildcard;
    std::vector<std::unique_ptr<Route>> routes;

    Node& child_for(const Segment& segment);
    const Node* find_literal(std::string_view text) const;
    const Route* route_for(std::string_view method) const;
  };

  /// Offers `accept` each node that matches, best first, until it returns a route.
  template <class Accept>
  static const Route* search(const Node& node, std::string_view path, const Accept& accept);

  Node root_;
};

}  // namespace gyre::http
