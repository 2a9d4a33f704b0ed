// A guard that lets pages of other origins read a group's replies, and answers their preflights.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/core/time.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>

namespace gyre::http {

struct CorsOptions {
  /// Each is exact, such as "https://example.com"; or there is only "*".
  std::vector<std::string> origins;
  /// The request headers that a page may set.
  std::vector<std::string> headers = {"Authorization", "Content-Type"};
  /// The reply headers that a page may read, beside the usual ones.
  std::vector<std::string> exposed = {};
  /// Whether a page may send cookies. Not with "*".
  bool credentials = false;
  /// How long a browser may remember a preflight.
  Duration max_age = std::chrono::minutes(10);
};

class Cors {
 public:
  /// Throws if an option is malformed or unsafe.
  explicit Cors(CorsOptions options);

  std::optional<Response> operator()(Request request) const;

  static constexpr unsigned needs = needs_preflight;

 private:
  CorsOptions options_;
  std::string headers_;
  std::string exposed_;
};

}  // namespace gyre::http
