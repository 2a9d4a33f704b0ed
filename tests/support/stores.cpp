#include "support/stores.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include <gyre/net/listener.hpp>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

constexpr std::string_view postgresql_folder = "/usr/lib/postgresql/15/bin/";

// PostgreSQL refuses to run as root.
std::vector<std::string> postgresql(const std::string& program, std::vector<std::string> words) {
  words.insert(words.begin(), std::string(postgresql_folder) + program);
  if (geteuid() == 0) {
    words.insert(words.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                                 "--pdeathsig=QUIT"});
  }
  return words;
}

void wait_for_words(Process& process, std::string_view words) {
  wait_until([&] {
    if (process.has_ended()) {
      throw std::runtime_error("a server has ended: " + process.output());
    }
    return process.output().contains(words);
  });
}

}  // namespace

// Below those that the kernel hands out, so that no connection takes it while a server is down.
std::uint16_t free_port() {
  for (std::random_device random;;) {
    try {
      return net::Listener(std::to_string(10'000 + (random() % 22'000))).address().port();
    } catch (const Error&) {
      // Ignored: it is in use.
    }
  }
}

std::string output_of(std::vector<std::string> command) {
  Process process(std::move(command));
  if (process.wait() != 0) {
    throw std::runtime_error("a command has failed: " + process.output());
  }
  std::string output = process.output();
  output.resize(output.find_last_not_of('\n') + 1);
  return output;
}

RedisServer::RedisServer(const std::string& settings, std::uint16_t chosen_port)
    : port(chosen_port), is_sentinel_(settings.contains("sentinel")) {
  // The one program is the server under this name.
  std::filesystem::create_symlink("/usr/bin/redis-check-rdb", folder_.path("redis-server"));
  folder_.write("redis.conf", fmt::format("bind 127.0.0.1\nport {}\ndir {}\nsave ''\n{}\n", port,
                                          folder_.path(), settings));
  start();
}

void RedisServer::start() {
  std::vector<std::string> command{folder_.path("redis-server"), folder_.path("redis.conf")};
  if (is_sentinel_) {
    command.emplace_back("--sentinel");
  }
  wait_for_words(process.emplace(command), is_sentinel_ ? "Sentinel ID" : "Ready to accept");
}

std::string RedisServer::cli(std::vector<std::string> words) const {
  words.insert(words.begin(), {"redis-cli", "--no-auth-warning", "-p", std::to_string(port)});
  return output_of(std::move(words));
}

NatsServer::NatsServer(const std::string& settings) {
  folder_.write("nats.conf", fmt::format("listen: \"127.0.0.1:{}\"\nstore_dir: \"{}\"\n{}\n", port,
                                         folder_.path(), settings));
  start();
}

void NatsServer::start() {
  process.emplace(std::vector<std::string>{"nats-server", "-c", folder_.path("nats.conf")});
  wait_until([&] { return process->has_ended() || process->output().contains("Server is ready"); });
}

SqlServer::SqlServer(Kind kind) : kind_(kind) {
  std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
  if (kind == Kind::postgresql) {
    output_of(postgresql("initdb", {"--no-sync", "--auth=trust", "--username=test", "--locale=C",
                                    "--encoding=UTF8", folder_.path("data")}));
  } else {
    std::filesystem::create_directory(folder_.path("data"));
  }
  start();
}

void SqlServer::start() {
  const std::string number = std::to_string(port);
  if (kind_ == Kind::postgresql) {
    process_.emplace(postgresql("postgres", {"-D", folder_.path("data"), "-h", "127.0.0.1", "-p",
                                             number, "-k", "", "-N", "200", "-B", "16MB", "-F",
                                             "--TimeZone=Asia/Tokyo", "--deadlock_timeout=20ms"}));
    wait_for_words(*process_, "ready to accept connections");
  } else {
    process_.emplace(std::vector<std::string>{
        "/usr/sbin/mariadbd", "--no-defaults", "--datadir=" + folder_.path("data"),
        "--socket=" + folder_.path("socket"), "--bind-address=127.0.0.1", "--port=" + number,
        "--skip-grant-tables", fmt::format("--user={}", geteuid()), "--innodb-log-file-size=8M",
        "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync", "--default-time-zone=+09:00",
        "--character-set-server=utf8mb4"});
    wait_for_words(*process_, "ready for connections");
  }
}

void SqlServer::stop() {
  if (process_) {
    process_->signal(kind_ == Kind::postgresql ? SIGINT : SIGTERM);
    process_->wait();
  }
  process_.reset();
}

std::string SqlServer::make_database() {
  std::string name = fmt::format("test{}", ++databases_);
  ask(kind_ == Kind::postgresql ? "postgres" : "information_schema", "CREATE DATABASE " + name);
  return name;
}

std::string SqlServer::url(const std::string& database, std::uint16_t other_port) const {
  return fmt::format("{}://test@127.0.0.1:{}/{}",
                     kind_ == Kind::postgresql ? "postgresql" : "mariadb",
                     other_port != 0 ? other_port : port, database);
}

std::string SqlServer::ask(const std::string& database, const std::string& text) const {
  return kind_ == Kind::postgresql ? output_of({std::string(postgresql_folder) + "psql", "-XAtq",
                                                url(database), "-c", text})
                                   : output_of({"mariadb", "--no-defaults", "-NB", "-S",
                                                folder_.path("socket"), database, "-e", text});
}

}  // namespace gyre::testing
