#include "support/etcd_server.hpp"

#include <fmt/format.h>

#include <gyre/reflect/bytes.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/base64.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

using reflect::encode_base64;

// The first string of that name, at any depth.
std::string field_of(const std::string& json, const std::string& name) {
  const std::string opening = fmt::format(R"("{}":")", name);
  const std::size_t found = json.find(opening);
  if (found == std::string::npos) {
    return "";
  }
  const std::size_t start = found + opening.size();
  return json.substr(start, json.find('"', start) - start);
}

std::string checked(std::string reply) {
  if (!reply.contains(R"("header")")) {
    throw std::runtime_error("etcd has refused a call: " + reply);
  }
  return reply;
}

std::string key_request(const std::string& key) {
  return fmt::format(R"({{"key":"{}"}})", encode_base64(key));
}

constexpr const char* root_login = R"({"name":"root","password":"root"})";

}  // namespace

EtcdServer::EtcdServer(EtcdServerOptions options, Unstarted)
    : options_(std::move(options)), members_(fmt::format("{}={}", port, peer_url())) {}

EtcdServer::EtcdServer(EtcdServerOptions options) : EtcdServer(std::move(options), Unstarted{}) {
  start();
}

std::string EtcdServer::url(std::uint16_t other_port) const {
  return fmt::format("{}://127.0.0.1:{}", options_.tls ? "https" : "http",
                     other_port != 0 ? other_port : port);
}

std::string EtcdServer::peer_url() const {
  return fmt::format("http://127.0.0.1:{}", peer_port_);
}

void EtcdServer::start() {
  launch();
  wait_until_serving("client");
  if (options_.user && !has_logins_) {
    turn_logins_on();
  }
}

void EtcdServer::wipe() {
  kill();
  std::filesystem::remove_all(folder_.path("data"));
  has_logins_ = false;
}

void EtcdServer::launch() {
  // A member that is alone cannot lose an election by being slow.
  const bool is_alone = !members_.contains(',');
  std::vector<std::string> command{"etcd",
                                   fmt::format("--name={}", port),
                                   "--data-dir=" + folder_.path("data"),
                                   "--listen-client-urls=" + url(),
                                   "--advertise-client-urls=" + url(),
                                   "--listen-peer-urls=" + peer_url(),
                                   "--initial-advertise-peer-urls=" + peer_url(),
                                   "--initial-cluster=" + members_,
                                   is_alone ? "--heartbeat-interval=10" : "--heartbeat-interval=25",
                                   is_alone ? "--election-timeout=50" : "--election-timeout=250",
                                   "--pre-vote",
                                   "--unsafe-no-fsync",
                                   "--bcrypt-cost=4",
                                   "--logger=zap"};
  if (options_.tls) {
    command.push_back("--cert-file=" + options_.tls->cert.text);
    command.push_back("--key-file=" + options_.tls->key.text);
  }
  if (options_.client_ca) {
    command.emplace_back("--client-cert-auth");
    command.push_back("--trusted-ca-file=" + options_.client_ca->text);
  }
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  process.emplace(command);
}

void EtcdServer::wait_until_serving(const std::string& whom) {
  wait_until([&] {
    if (process->has_ended()) {
      throw std::runtime_error("etcd has ended, or is not on the PATH: " + process->output());
    }
    return process->output().contains("serving " + whom + " traffic");
  });
}

void EtcdServer::turn_logins_on() {
  const std::string& user = *options_.user;
  std::string end = options_.prefix;
  ++end.back();
  checked(post("auth/user/add", root_login));
  checked(post("auth/user/grant", R"({"user":"root","role":"root"})"));
  checked(post("auth/role/add", R"({"name":"service"})"));
  checked(post(
      "auth/role/grant",
      fmt::format(
          R"({{"name":"service","perm":{{"permType":"READWRITE","key":"{}","range_end":"{}"}}}})",
          encode_base64(options_.prefix), encode_base64(end))));
  checked(post("auth/user/add",
               fmt::format(R"({{"name":"{}","password":"{}"}})", user, options_.password)));
  checked(post("auth/user/grant", fmt::format(R"({{"user":"{}","role":"service"}})", user)));
  checked(post("auth/enable", "{}"));
  has_logins_ = true;
}

std::string EtcdServer::curl(const std::string& path, const std::string& json,
                             const std::string& token) const {
  std::vector<std::string> command{"curl", "-sS", "--noproxy", "*", "--max-time", "10", "-d", json};
  if (!token.empty()) {
    command.insert(command.end(), {"-H", "Authorization: " + token});
  }
  if (options_.tls) {
    command.insert(command.end(), {"--insecure", "--cert", options_.tls->cert.text, "--key",
                                   options_.tls->key.text});
  }
  command.push_back(url() + "/v3/" + path);
  return output_of(std::move(command));
}

std::string EtcdServer::post(const std::string& path, const std::string& json) const {
  return curl(path, json,
              has_logins_ ? field_of(curl("auth/authenticate", root_login, ""), "token") : "");
}

void EtcdServer::put(const std::string& key, const std::string& value) const {
  checked(post("kv/put", fmt::format(R"({{"key":"{}","value":"{}"}})", encode_base64(key),
                                     encode_base64(value))));
}

void EtcdServer::erase(const std::string& key) const {
  checked(post("kv/deleterange", key_request(key)));
}

std::optional<std::string> EtcdServer::get(const std::string& key) const {
  const std::string reply = checked(post("kv/range", key_request(key)));
  if (!reply.contains(R"("kvs")")) {
    return std::nullopt;
  }
  return from_json<Bytes>('"' + field_of(reply, "value") + '"').data;
}

void EtcdServer::compact() const {
  const std::string revision = field_of(post("kv/range", key_request("any")), "revision");
  checked(post("kv/compaction", fmt::format(R"({{"revision":"{}","physical":true}})", revision)));
}

bool EtcdServer::is_leader() const {
  const std::string status = checked(post("maintenance/status", "{}"));
  return field_of(status, "leader") == field_of(status, "member_id");
}

std::string EtcdServer::applied_index() const {
  return field_of(checked(post("maintenance/status", "{}")), "raftAppliedIndex");
}

EtcdCluster::EtcdCluster(const std::vector<std::string>& flags) {
  std::vector<std::string> all;
  while (members_.size() < 3) {
    members_.emplace_back(new EtcdServer({.flags = flags}, EtcdServer::Unstarted{}));
    all.push_back(members_.back()->members_);
  }
  for (const auto& member : members_) {
    member->members_ = fmt::format("{}", fmt::join(all, ","));
    member->launch();
    // A new member waits a second for each peer that listens but does not answer yet.
    member->wait_until_serving("peer");
  }
  for (const auto& member : members_) {
    member->wait_until_serving("client");
  }
}

std::vector<std::string> EtcdCluster::urls() const {
  return {members_[0]->url(), members_[1]->url(), members_[2]->url()};
}

std::size_t EtcdCluster::leader() const {
  std::size_t index = 0;
  wait_until([&] {
    index = (index + 1) % members_.size();
    return members_[index]->process && members_[index]->is_leader();
  });
  return index;
}

}  // namespace gyre::testing
