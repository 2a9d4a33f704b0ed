// A Cmd that answers with the OpenAPI 3.1 document of all the node's HTTP routes.
#pragma once

#include <string>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/http/response.hpp>

namespace gyre::http {

struct OpenApiOptions {
  std::string title = "API";
  std::string version = "1";
  std::string description = {};
  /// Only this path and the routes below it are listed, such as "/api".
  std::string under = {};
};

class OpenApi {
 public:
  explicit OpenApi(OpenApiOptions options = {}) : options_(std::move(options)) {}

  Response operator()();

  using IsHandle = void;
  OpenApi inject(const Injection& injection) const;

 private:
  OpenApiOptions options_;
  Version* version_ = nullptr;
  /// Written at the first request, since routes may still be added after this one.
  std::string document_;
};

}  // namespace gyre::http
