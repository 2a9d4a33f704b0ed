// What is behind a Jwt: its settings and its keys.
#pragma once

#include "app/resource.hpp"
#include "http/jwt_key_set.hpp"

namespace gyre::http {

class JwtEngine final : public Resource {
 public:
  /// Throws if the options are at fault.
  explicit JwtEngine(JwtOptions options);

  const JwtOptions& options() const { return options_; }

  std::string sign(const reflect::Type& type, const void* claims, Duration lifetime) const;
  /// `text` outlives the Step.
  Step<> verify(std::string_view text, const reflect::Type& type, void* claims);

 private:
  JwtOptions options_;
  /// Those of the settings. The first one signs, if it can.
  std::vector<JwtKey> keys_;
  std::optional<JwtKeySet> published_;
};

}  // namespace gyre::http
