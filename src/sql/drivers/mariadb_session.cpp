#include "sql/drivers/mariadb_session.hpp"

#include <errmsg.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mysqld_error.h>

#include <gyre/net/address.hpp>

#include "net/percent.hpp"
#include "net/url.hpp"

namespace gyre::sql {
namespace {

constexpr unsigned default_port = 3306;

// MySQL's number for what MariaDB calls ER_CONSTRAINT_FAILED.
constexpr unsigned mysql_check_violated = 3819;

[[noreturn]] void refuse_url() {
  throw gyre::Error(Code::invalid_argument,
                    R"(expected a url such as "mariadb://user@host:3306/name", whose parameters )"
                    "may be socket=PATH, tls=true and ca=PATH");
}

// Between the last `opener` and the quote that closes it.
std::string name_after(std::string_view message, std::string_view opener) {
  const std::size_t found = message.rfind(opener);
  message.remove_prefix(found != std::string_view::npos ? found + opener.size() : message.size());
  return std::string(message.substr(0, message.find(opener.back())));
}

const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

}  // namespace

MariadbLogin::MariadbLogin(const Options& options)
    : timeout_seconds(static_cast<unsigned>(
          std::chrono::ceil<std::chrono::seconds>(options.connect_timeout).count())) {
  const std::optional<net::Url> url = net::Url::parse(options.url->reveal());
  const std::vector<std::string> endpoints =
      url ? url->endpoints(default_port) : std::vector<std::string>();
  const auto address = net::HostAndPort::parse(
      endpoints.empty() ? "localhost:3306" : std::string_view(endpoints.front()));
  if (!url || endpoints.size() > 1 || !address) {
    refuse_url();
  }
  host = address->host;
  port = address->port;
  user = url->user;
  password = options.password.value_or(Secret(url->password.value_or("")));
  std::string scratch;
  database = net::percent_decode(std::string_view(url->path).substr(url->path.empty() ? 0 : 1),
                                 net::Plus::is_itself, scratch);
  for (const auto& [name, value] : url->parameters()) {
    if (name == "socket") {
      socket = value;
    } else if (name == "ca") {
      authorities = value;
    } else if (name != "tls" || (value != "true" && value != "false")) {
      refuse_url();
    }
    has_tls = has_tls || name == "ca" || (name == "tls" && value == "true");
  }
}

MariadbSession open_mariadb(const MariadbLogin& login) {
  MariadbSession session(mysql_init(nullptr));
  MYSQL* handle = session.get();
  const unsigned off = 0;
  const my_bool on = 1;
  const unsigned protocol = login.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  mysql_options(handle, MYSQL_OPT_NONBLOCK, nullptr);
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &login.timeout_seconds);
  // Or a server could ask for any of this machine's files.
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle, MYSQL_INIT_COMMAND, "SET time_zone = '+00:00', autocommit = 1");
  if (login.has_tls) {
    mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &on);
    mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
    mysql_options(handle, MYSQL_OPT_SSL_CA, or_null(login.authorities));
  }
  if (mysql_real_connect(handle, login.host.c_str(), or_null(login.user),
                         login.password.reveal().c_str(), or_null(login.database), login.port,
                         or_null(login.socket),
                         CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS) == nullptr) {
    throw gyre::Error(Code::unavailable,
                      fmt::format("cannot connect to MariaDB: {}", mysql_error(handle)));
  }
  const int socket = mysql_get_socket(handle);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  return session;
}

void throw_mariadb_error(unsigned number, const char* sqlstate, std::string_view message) {
  const auto refusal = [&](Fault fault, std::string constraint = {}) {
    return Error(fault, std::string(message), sqlstate, std::move(constraint));
  };
  switch (number) {
    case ER_DUP_ENTRY:
    case ER_DUP_ENTRY_WITH_KEY_NAME:
      throw refusal(Fault::unique, name_after(message, "for key '"));
    case ER_NO_REFERENCED_ROW:
    case ER_NO_REFERENCED_ROW_2:
    case ER_ROW_IS_REFERENCED:
    case ER_ROW_IS_REFERENCED_2:
      throw refusal(Fault::foreign_key, name_after(message, "CONSTRAINT `"));
    case ER_BAD_NULL_ERROR:
      throw refusal(Fault::not_null, name_after(message, "Column '"));
    case ER_NO_DEFAULT_FOR_FIELD:
      throw refusal(Fault::not_null, name_after(message, "Field '"));
    case ER_CONSTRAINT_FAILED:
      throw refusal(Fault::check, name_after(message, "CONSTRAINT `"));
    case mysql_check_violated:
      throw refusal(Fault::check, name_after(message, "constraint '"));
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_CHECKREAD:
      throw refusal(Fault::contention);
    default:
      if (number == ER_CONNECTION_KILLED || number == ER_SERVER_SHUTDOWN ||
          std::string_view(sqlstate).starts_with("08") ||
          (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) || number >= CER_MIN_ERROR) {
        throw gyre::Error(Code::unavailable,
                          fmt::format("the connection to MariaDB was lost: {}", message));
      }
      throw refusal(Fault::other);
  }
}

}  // namespace gyre::sql
