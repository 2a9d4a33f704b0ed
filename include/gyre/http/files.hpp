// Serves the files of the folder that the table [files.NAME] of gyre.toml names. It is a Cmd for a
// route that ends in a wildcard, and a handle with which a Cmd sends a file of its choosing.
#pragma once

#include <string>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/core/shared.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>

namespace gyre::http {

class Files {
 public:
  using IsHandle = void;

  /// As a member, it has the member's name.
  Files() = default;
  explicit Files(std::string name) : name_(std::move(name)) {}

  /// Answers with the file at `path`, or with a 404. No path leads out of the root. Cancelling it
  /// cuts the reply.
  Step<> send(ReplyStream out, std::string path) const;

  Step<> operator()(Request request, ReplyStream out) const;

  Files inject(const Injection& injection) const;

 private:
  struct Site;

  const Site& site() const;

  std::string name_;
  gyre::detail::Shared<Site> site_;
};

}  // namespace gyre::http
