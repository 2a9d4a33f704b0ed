// Opens connections that are ready for commands: logged in, and in the right protocol and database.
#pragma once

#include <gyre/net/pipe.hpp>
#include <gyre/redis/client.hpp>
#include <gyre/redis/stages.hpp>

namespace gyre::redis {

using ValuePipe = net::Pipe<Value, Value>;

ValuePipe pipe_on(net::Socket socket);
Value to_request(std::initializer_list<std::string_view> words);

class Dialer {
 public:
  enum class Layout { single, sentinel, cluster };

  /// Throws if the options are at fault.
  explicit Dialer(Options options);

  Layout layout() const { return layout_; }
  const Options& options() const { return options_; }
  /// Those of the URL, as "host:port".
  const std::vector<std::string>& endpoints() const { return endpoints_; }
  const std::string& master_name() const { return master_name_; }

  // Each throws `unavailable` if another try may succeed, and `internal` if the login is refused.

  Step<net::Socket> dial(std::string endpoint) const;
  /// The one server, or the one that the Sentinels name.
  Step<net::Socket> dial_master();
  /// Each call tries the next.
  Step<net::Socket> dial_sentinel();

  /// One exchange, with the time limit.
  Step<Value> ask(ValuePipe& pipe, Value request) const;

 private:
  struct Login {
    std::string user;
    std::optional<Secret> password;
    std::string database;
  };

  void read_path(std::string_view path);
  Step<net::Socket> open(const std::string& endpoint, const Login& login) const;
  Step<> log_in(ValuePipe& pipe, const Login& login) const;
  Step<net::Socket> ask_sentinel_and_dial();

  Options options_;
  Layout layout_ = Layout::single;
  std::vector<std::string> endpoints_;
  std::size_t next_sentinel_ = 0;
  std::string master_name_;
  Login login_;
  std::optional<net::TlsClient> tls_;
};

/// With brackets around an IPv6 address.
std::string join_endpoint(std::string_view host, std::string_view port);

}  // namespace gyre::redis
