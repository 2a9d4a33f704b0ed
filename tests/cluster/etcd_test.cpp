#include "cluster/etcd.hpp"

#include "cluster/etcd_member.hpp"
#include "support/authority.hpp"
#include "support/etcd_server.hpp"
#include "support/loop_test.hpp"
#include "support/relay.hpp"

namespace gyre::testing {
namespace {

using cluster::Etcd;
using cluster::EtcdOptions;
using ::testing::AllOf;
using ::testing::Key;

class EtcdCalls : public LoopTest {};
class EtcdAccess : public LoopTest {};

EtcdOptions login_to(const EtcdServer& server, const std::string& password = "open sesame") {
  return {.urls = {server.url()}, .user = "shop", .password = Secret(password)};
}

TEST_F(EtcdCalls, ListJustTheKeysUnderAPrefixWhateverTheirBytes) {
  const EtcdServer server;
  Etcd etcd({{server.url()}});
  const std::string bytes("\0\xff\n", 3);
  ASSERT_TRUE(run(
      etcd.commit({.puts = {{"a\xff" + bytes, bytes}, {"a\xff", ""}, {"a", "1"}, {"b", "2"}}})));

  const cluster::Listing listing = run(etcd.list("a\xff"));
  EXPECT_EQ(listing.revision, 2);
  EXPECT_EQ(listing.entries, (cluster::Entries{{"", {"", 2, 2}}, {bytes, {bytes, 2, 2}}}));
  EXPECT_EQ(run(etcd.list("")).entries.size(), 4);
  EXPECT_TRUE(run(etcd.list("c")).entries.empty());
  EXPECT_THAT(run(etcd.read({"a", "c"})), ElementsAre(Key("a")));
}

TEST_F(EtcdCalls, CommitOnlyIfEveryConditionHolds) {
  const EtcdServer server;
  Etcd etcd({{server.url()}});
  EXPECT_TRUE(run(etcd.commit({.if_created_at = {{"a", 0}}, .puts = {{"a", "1"}}})));
  EXPECT_FALSE(run(etcd.commit({.if_created_at = {{"a", 0}}, .puts = {{"a", "2"}}})));
  EXPECT_TRUE(run(etcd.commit({.if_modified_at = {{"a", 2}}, .puts = {{"a", "3"}}})));
  EXPECT_FALSE(run(
      etcd.commit({.if_modified_at = {{"a", 2}}, .if_created_at = {{"a", 2}}, .erasures = {"a"}})));
  EXPECT_EQ(server.get("a"), "3");
  EXPECT_TRUE(run(
      etcd.commit({.if_modified_at = {{"a", 3}}, .if_created_at = {{"a", 2}}, .erasures = {"a"}})));
  EXPECT_EQ(server.get("a"), std::nullopt);
}

TEST_F(EtcdCalls, TellALeaseThatIsHeldFromOneThatIsGone) {
  const EtcdServer server;
  Etcd etcd({{server.url()}});
  const Etcd::Lease lease = run(etcd.grant(29'001ms));
  EXPECT_EQ(lease.time_to_live, 30s);
  run(etcd.commit({.puts = {{"a", "1", lease.id}}}));
  EXPECT_EQ(run(etcd.renew(lease.id)).value().time_to_live, 30s);

  run(etcd.revoke(lease.id));
  run(etcd.revoke(lease.id));
  EXPECT_EQ(server.get("a"), std::nullopt);
  EXPECT_FALSE(run(etcd.renew(lease.id)));
  EXPECT_EQ(error_of(etcd.commit({.puts = {{"a", "1", lease.id}}})).code(), Code::not_found);
}

TEST_F(EtcdCalls, PassOverMembersThatFailAndStayWithOneThatWorks) {
  const EtcdServer server;
  const Relay closing(free_port());
  Etcd etcd({{server.url(free_port()), server.url(closing.port()), server.url()}});
  run(etcd.list("a"));
  run(etcd.list("a"));
  wait_until([&] { return closing.accepted > 0; });
  EXPECT_EQ(closing.accepted, 1);
}

TEST_F(EtcdCalls, NameEachMemberAndItsFailureInOneLine) {
  const std::string first = "http://127.0.0.1:" + std::to_string(free_port());
  const std::string second = "http://127.0.0.1:" + std::to_string(free_port());
  Etcd etcd({{first, second}});
  const Error error = error_of(etcd.list("a"));
  EXPECT_EQ(error.code(), Code::unavailable);
  EXPECT_THAT(error.message(), AllOf(HasSubstr(first), HasSubstr(second), HasSubstr("refused"),
                                     Not(HasSubstr("\n"))));
}

TEST_F(EtcdCalls, EndAWatchWhoseLineIsTooLong) {
  const EtcdServer server;
  Etcd etcd({{server.url()}});
  // A watch that starts in the past gets many revisions in one line, and so each key twice.
  const std::string stem(std::size_t{1} << 20, 'a');
  for (const char last : std::string_view("1234567")) {
    run(etcd.commit({.puts = {{stem + last, ""}}}));
  }
  server.post("kv/deleterange", R"({"key":"YQ==","range_end":"Yg=="})");
  cluster::gateway::Watch watch = run(etcd.watch("a", 1));
  EXPECT_THAT(error_of(watch.next(patience)).message(), HasSubstr("bytes in one line"));
}

TEST_F(EtcdCalls, EndAWatchThatStartsBeforeACompaction) {
  const EtcdServer server;
  Etcd etcd({{server.url()}});
  server.put("a", "1");
  server.put("a", "2");
  server.compact();
  cluster::gateway::Watch watch = run(etcd.watch("a", 1));
  EXPECT_THAT(error_of(watch.next(patience)).message(), HasSubstr("compacted"));
}

TEST_F(EtcdAccess, RefusesFaultyOptionsWithoutQuotingAPassword) {
  const auto refusal = [](const EtcdOptions& options) {
    return error_from([&] { const Etcd etcd(options); }).message();
  };
  EXPECT_THAT(refusal({}), HasSubstr("needs a url"));
  for (const char* url : {"127.0.0.1:2379", "ws://127.0.0.1", "http://", "http://127.0.0.1:port",
                          "http://127.0.0.1/v3", "http://127.0.0.1,127.0.0.2"}) {
    EXPECT_THAT(refusal({{"http://127.0.0.1:2379", url}}), HasSubstr("url 2 is not like")) << url;
  }
  EXPECT_THAT(refusal({{"http://shop:sesame@127.0.0.1"}}),
              AllOf(HasSubstr("holds a login"), Not(HasSubstr("sesame"))));
  EXPECT_THAT(refusal({.urls = {"http://127.0.0.1"}, .user = "shop"}), HasSubstr("both"));
}

TEST_F(EtcdAccess, ReadsTheRefusalsOfOldAndNewGateways) {
  const auto error_in = [](int status, std::string_view text) {
    return error_from([&] { cluster::gateway::check_reply(status, text); });
  };
  EXPECT_EQ(error_in(401, R"({"code":16, "message":"etcdserver: invalid auth token"})").code(),
            Code::unauthenticated);
  EXPECT_EQ(error_in(200, R"({"error":{"code":14,"message":"etcdserver: no leader"}})").message(),
            "etcdserver: no leader");
  EXPECT_EQ(error_in(503, R"({"error":"no leader","message":"no leader","code":14})").code(),
            Code::unavailable);
  EXPECT_THAT(error_in(200, R"({"name":"shop","password":"sesame"})").message(),
              AllOf(HasSubstr("not that of etcd"), Not(HasSubstr("sesame"))));
}

TEST_F(EtcdAccess, ChecksTheServersCertificateAndShowsItsOwn) {
  const Authority authority;
  const EtcdServer server({.tls = authority.issue("etcd"), .client_ca = authority.certificate()});
  const net::TlsClientOptions tls{authority.certificate(), authority.issue("shop")};
  Etcd etcd({.urls = {server.url()}, .tls = tls});
  cluster::gateway::Watch watch = run(etcd.watch("a", 1));
  EXPECT_TRUE(run(etcd.commit({.puts = {{"a", "1"}}})));
  EXPECT_EQ(run(watch.next(patience)).value().size(), 1);

  Etcd anonymous({.urls = {server.url()}, .tls = {.ca = tls.ca}});
  EXPECT_THAT(error_of(anonymous.list("a")).message(), HasSubstr(server.url()));
  const Authority other;
  Etcd wary({.urls = {server.url()}, .tls = {other.certificate(), tls.identity}});
  const Error error = error_of(wary.list("a"));
  EXPECT_EQ(error.code(), Code::unauthenticated);
  EXPECT_THAT(error.message(), HasSubstr("certificate"));
  EXPECT_THAT(
      error_from([&] { const Etcd plain({.urls = {"http://127.0.0.1"}, .tls = tls}); }).message(),
      HasSubstr("https"));
}

TEST_F(EtcdAccess, WithLoginsTakesOnlyACertificateThatHasNoCommonName) {
  const Authority authority;
  const net::KeyPair pair = authority.issue("");
  const EtcdServer server({.tls = pair, .client_ca = authority.certificate(), .user = "shop"});
  EtcdOptions options = login_to(server);
  options.tls = {authority.certificate(), authority.issue("shop")};
  Etcd named(options);
  const Error error = error_of(named.list("/"));
  EXPECT_EQ(error.code(), Code::unauthenticated);
  EXPECT_THAT(error.message(), HasSubstr("common name"));

  options.tls.identity = pair;
  Etcd nameless(options);
  EXPECT_TRUE(run(nameless.commit({.puts = {{"/a", "1"}}})));
}

TEST_F(EtcdAccess, TellsAWrongPasswordFromAMissingPermission) {
  const EtcdServer server({.user = "shop"});
  Etcd etcd(login_to(server));
  EXPECT_TRUE(run(etcd.commit({.puts = {{"/a", "1", run(etcd.grant(30s)).id}}})));
  EXPECT_EQ(error_of(etcd.list("other")).code(), Code::permission_denied);
  EXPECT_EQ(error_of(etcd.watch("other", 1)).code(), Code::permission_denied);

  Etcd wrong(login_to(server, "open barley"));
  const Error error = error_of(wrong.list("/"));
  EXPECT_EQ(error.code(), Code::unauthenticated);
  EXPECT_THAT(error.message(), AllOf(HasSubstr("password"), Not(HasSubstr("barley"))));
  Etcd anonymous({{server.url()}});
  EXPECT_EQ(error_of(anonymous.list("/")).code(), Code::unauthenticated);
}

TEST_F(EtcdAccess, LogsInAgainForACallOrAWatchWhenItsTokenHasExpired) {
  const EtcdServer server({.user = "shop", .flags = {"--auth-token-ttl=1"}});
  Etcd caller(login_to(server));
  Etcd watcher(login_to(server));
  run(caller.list("/"));
  run(watcher.list("/"));
  wait_until([&] {
    const std::string log = server.process->output();
    const std::string_view expiry = R"(deleted a simple token","user-name":"shop")";
    return log.find(expiry) != log.rfind(expiry);
  });

  cluster::gateway::Watch watch = run(watcher.watch("/", 1));
  EXPECT_TRUE(run(caller.commit({.puts = {{"/a", "1"}}})));
  EXPECT_EQ(run(watch.next(patience)).value().size(), 1);
}

TEST_F(EtcdAccess, NeedsNoLoginWhereEtcdHasNone) {
  const EtcdServer server;
  Etcd etcd(login_to(server));
  EXPECT_TRUE(run(etcd.commit({.puts = {{"/a", "1"}}})));
}

}  // namespace
}  // namespace gyre::testing
