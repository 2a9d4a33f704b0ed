#include <fmt/core.h>

#include <map>

#include <gyre/jwt.hpp>

#include "support/log_capture.hpp"
#include "support/process.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

namespace gyre::testing {
namespace {

struct Visitor {
  std::string sub;
  bool is_admin = false;
};

struct Admit {
  Jwt login;  // [jwt.login]

  struct Request {
    std::string name;
  };

  std::string operator()(const Request& request) const {
    // A real service checks a password here.
    return login.sign(Visitor{.sub = request.name});
  }
};

void login_module(App& app) {
  app.cmd<Admit>("POST /login");
  auto inside = app.group().use(gyre::jwt<Visitor>("login"));
  inside.cmd("GET /me", [](http::Guarded<Visitor> visitor) { return visitor->sub; });
}

constexpr const char* shared_secret = "0123456789abcdef0123456789abcdef";

// Node's own crypto makes the keys and tokens, and shares no code with Gyre's.
constexpr const char* issuer_script = R"js(
const crypto = require('crypto'), secret = process.argv[1], now = Math.floor(Date.now() / 1000);
const rsa = crypto.generateKeyPairSync('rsa', {modulusLength: 2048});
const [ec, next] = [1, 2].map(() => crypto.generateKeyPairSync('ec', {namedCurve: 'P-256'}));
const part = value => Buffer.from(typeof value == 'string' ? value : JSON.stringify(value)).toString('base64url');
const pem = key => key.export({type: key.type == 'public' ? 'spki' : 'pkcs8', format: 'pem'});
const jwk = (pair, kid, more) => ({...pair.publicKey.export({format: 'jwk'}), kid, ...more});
const usual = {sub: 'ada', exp: now + 600};
function token(claims, header = {alg: 'HS256'}, key = secret) {
  const text = part(header) + '.' + part(claims);
  return text + '.' + (typeof key == 'string' ? crypto.createHmac('sha256', key).update(text).digest()
    : crypto.sign('sha256', Buffer.from(text), {key: key.privateKey, dsaEncoding: 'ieee-p1363'})).toString('base64url');
}
const weak = crypto.generateKeyPairSync('rsa', {modulusLength: 1024});
const unusable = [jwk(next, 'next', {use: 'enc'}), jwk(next, 'next', {alg: 'ES384'}), jwk(weak, 'weak'),
  jwk(next, 'next', {key_ops: ['wrapKey']}), {kty: 'oct', kid: 'oct', k: part(secret)}, {kty: 'RSA'}, {kty: 'EC', crv: 'P-256'}];
console.log(JSON.stringify({
  rsa_public: pem(rsa.publicKey), rsa_private: pem(rsa.privateKey), weak_public: pem(weak.publicKey),
  ec_public: pem(ec.publicKey), ec_private: pem(ec.privateKey),
  keys: JSON.stringify({keys: [...unusable, jwk(rsa, 'rsa'), jwk(ec, 'ec')]}),
  next_keys: JSON.stringify({keys: [jwk(next, 'next')]}),
  hs: token(usual), rs: token(usual, {alg: 'RS256', kid: 'rsa'}, rsa), es: token(usual, {alg: 'ES256'}, ec),
  next: token(usual, {alg: 'ES256', kid: 'next'}, next), weak: token(usual, {alg: 'RS256', kid: 'weak'}, weak),
  none: part({alg: 'none'}) + '.' + part(usual) + '.',
  confused: token(usual, {alg: 'HS256'}, pem(rsa.publicKey)),
  critical: token(usual, {alg: 'HS256', crit: ['b64']}), headless: token(usual, '[]'),
  expired: token({...usual, exp: now - 300.5}), early: token({...usual, nbf: now + 300}),
  endless: token({sub: 'ada'}), worded: token({...usual, exp: 'never'}), listed: token('[]'),
  twice: token(`{"sub":"ada","exp":${now + 600},"exp":1}`), nameless: token({exp: now + 600}),
  addressed: token({...usual, iss: 'us', aud: ['other', 'shop']}),
}));
)js";

constexpr const char* verifier_script = R"js(
const crypto = require('crypto'), [token, key] = process.argv.slice(1), parts = token.split('.');
const text = Buffer.from(parts[0] + '.' + parts[1]), bytes = parts.map(each => Buffer.from(each, 'base64url'));
const isValid = key.includes('BEGIN') ? crypto.verify('sha256', text, {key, dsaEncoding: 'ieee-p1363'}, bytes[2])
  : crypto.createHmac('sha256', key).update(text).digest().equals(bytes[2]);
const {iat, exp, ...others} = JSON.parse(bytes[1]);
console.log([isValid, bytes[0], exp - iat, JSON.stringify(others)].join(' '));
)js";

std::string run_node(const char* script, const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"node", "-e", script, "--"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  Process node(command);
  EXPECT_EQ(node.wait(), 0) << node.output();
  return node.output();
}

const std::string& made(const std::string& name) {
  static const auto all =
      from_json<std::map<std::string, std::string>>(run_node(issuer_script, {shared_secret}));
  return all.at(name);
}

class Tokens : public ServiceTest {
 protected:
  /// The subject, or why it is refused.
  std::string verdict(const Jwt& jwt, const std::string& token) {
    try {
      return run(jwt.verify<Visitor>(token)).sub;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::unauthenticated) << error.message();
      return error.message();
    }
  }

  Jwt publish(Duration max_age, Duration min_interval) {
    published = made("keys");
    fetch_count = 0;
    start([](App& app) {
      app.cmd("GET /keys", [] {
        ++fetch_count;
        return published;
      });
    });
    return Jwt({.jwks_url = "http://" + address().to_string() + "/keys",
                .audience = "*",
                .jwks_max_age = max_age,
                .jwks_min_interval = min_interval});
  }

  static inline std::optional<std::string> published;
  static inline int fetch_count = 0;
};

TEST_F(Tokens, EachAlgorithmInteroperatesAndOnlyTheKeyChoosesIt) {
  const Jwt hs({.secret = Secret(shared_secret)});
  const Jwt rs({.key = Secret(made("rsa_public"))});
  const Jwt es({.key = Secret(made("ec_public"))});
  std::mt19937 random(1);
  for (const auto& [jwt, name] : {std::pair{hs, "hs"}, {rs, "rs"}, {es, "es"}}) {
    EXPECT_EQ(verdict(jwt, made(name)), "ada");
    EXPECT_THAT(verdict(jwt, made("none")), HasSubstr(R"(algorithm "none")"));
    EXPECT_THAT(verdict(jwt, made(name) + "="), HasSubstr("base64url"));
    for (int trial = 0; trial < 300; ++trial) {
      std::string token = made(name);
      token.replace(random() % token.size(), random() % 2, random() % 2, "Aw._+= \n"[random() % 8]);
      ASSERT_EQ(verdict(jwt, token) == "ada", token == made(name)) << token;
    }
  }
  EXPECT_THAT(verdict(rs, made("confused")), HasSubstr("no known key"));
  EXPECT_THAT(verdict(es, made("next")), HasSubstr("wrong signature"));
  EXPECT_THAT(error_from([&] { rs.sign(Visitor{}); }).message(), HasSubstr("a private key"));

  const Visitor ada{"ada", true};
  EXPECT_EQ(run_node(verifier_script, {hs.sign(ada, 5min), shared_secret}),
            R"(true {"alg":"HS256","typ":"JWT"} 300 {"sub":"ada","is_admin":true})"
            "\n");
  const Jwt rs_signer(
      {.key = Secret(made("rsa_private")), .key_id = "k", .issuer = "us", .audience = "shop"});
  EXPECT_EQ(run_node(verifier_script, {rs_signer.sign(ada), made("rsa_public")}),
            R"(true {"alg":"RS256","typ":"JWT","kid":"k"} 3600 )"
            R"({"sub":"ada","is_admin":true,"iss":"us","aud":"shop"})"
            "\n");
  const Jwt rotated({.key = Secret(made("ec_private")),
                     .other_secrets = {Secret(shared_secret)},
                     .other_keys = {Secret(made("rsa_public"))}});
  EXPECT_THAT(run_node(verifier_script, {rotated.sign(ada), made("ec_public")}),
              HasSubstr(R"(true {"alg":"ES256")"));
  EXPECT_EQ(verdict(rotated, made("hs")) + verdict(rotated, made("rs")), "adaada");
}

TEST_F(Tokens, ClaimsAreCheckedAsTheSettingsSay) {
  const Secret secret(shared_secret);
  const Jwt strict({.secret = secret});
  const std::pair<const char*, const char*> refusals[] = {
      {"expired", "has expired"},       {"early", "not valid yet"},
      {"endless", "has no exp"},        {"worded", "not a number"},
      {"twice", "exp twice"},           {"listed", "not a JSON object"},
      {"nameless", "sub: is required"}, {"critical", "extension"},
      {"headless", "malformed header"}, {"addressed", "another audience"}};
  for (const auto& [name, reason] : refusals) {
    EXPECT_THAT(verdict(strict, made(name)), HasSubstr(reason));
  }
  EXPECT_THAT(verdict(strict, std::string(20'000, 'a')), HasSubstr("longer than"));

  const Jwt lenient({.secret = secret, .audience = "*", .leeway = 10min, .require_expiry = false});
  for (const char* name : {"expired", "early", "endless", "addressed"}) {
    EXPECT_EQ(verdict(lenient, made(name)), "ada");
  }
  EXPECT_EQ(verdict(Jwt({.secret = secret, .issuer = "us", .audience = "shop"}), made("addressed")),
            "ada");
  EXPECT_THAT(verdict(Jwt({.secret = secret, .issuer = "them"}), made("addressed")),
              HasSubstr("another issuer"));
  EXPECT_THAT(verdict(Jwt({.secret = secret, .audience = "shop"}), made("hs")),
              HasSubstr("another audience"));

  struct Lapsed {
    std::string sub = "ada";
    std::int64_t exp = 1;
  };
  struct Dated {
    std::chrono::system_clock::time_point exp;
  };
  EXPECT_THAT(verdict(strict, strict.sign(Lapsed{})), HasSubstr("has expired"));
  EXPECT_THAT(verdict(strict, strict.sign(Visitor{}, forever)), HasSubstr("has no exp"));
  EXPECT_THAT(error_from([&] { strict.sign(Dated{}); }).message(), HasSubstr("an integer"));
}

TEST_F(Tokens, WeakOrMuddledSettingsRefuseTheModule) {
  const auto refusal = [&](const std::string& lines) {
    return refusal_of(login_module, "[jwt.login]\n" + lines);
  };
  EXPECT_THAT(refusal(""), HasSubstr("jwt.login: set one of"));
  EXPECT_THAT(refusal("secret = 'short'"), HasSubstr("at least 32 bytes"));
  EXPECT_THAT(refusal("key = 'key.pem'"), HasSubstr("{ file = "));
  EXPECT_THAT(refusal("key = '''" + made("weak_public") + "'''"), HasSubstr("2048"));
  EXPECT_THAT(refusal("secret = '''" + made("rsa_public") + "'''"), HasSubstr("not a secret"));
  EXPECT_THAT(refusal("jwks_url = 'https://localhost/'"), HasSubstr("needs audience"));
  EXPECT_THAT(refusal("jwks_url = 'http://a.invalid/'\naudience = 'a'"), HasSubstr("https"));
}

TEST_F(Tokens, PublishedKeysAreFetchedOnceHoweverManyAsk) {
  const Jwt jwt = publish(1h, 1h);
  EXPECT_THAT(verdict(jwt, made("hs")), HasSubstr("no known key"));
  auto impatient = launch(loop, jwt.verify<Visitor>(made("rs")));
  auto waiting = launch(loop, jwt.verify<Visitor>(made("es")));
  impatient.reset();
  EXPECT_EQ(waiting->result().sub, "ada");
  EXPECT_EQ(verdict(jwt, made("rs")), "ada");
  for (const char* name : {"next", "weak", "next"}) {
    EXPECT_THAT(verdict(jwt, made(name)), HasSubstr("no known key"));
  }
  EXPECT_EQ(fetch_count, 1);
}

TEST_F(Tokens, AnUnknownKeyIsLookedForAgain) {
  const Jwt jwt = publish(1h, 1ms);
  EXPECT_EQ(verdict(jwt, made("rs")), "ada");
  published = made("next_keys");
  wait_until([&] { return verdict(jwt, made("next")) == "ada"; }, [&] { turn(); });
  EXPECT_EQ(fetch_count, 2);
}

TEST_F(Tokens, OldKeysServeWhileTheIssuerFailsAndGoWhenItWithdrawsThem) {
  const LogCapture quiet;
  const Jwt jwt = publish(1ms, 1ms);
  EXPECT_EQ(verdict(jwt, made("rs")), "ada");
  published.reset();
  turn_until([&] {
    EXPECT_EQ(verdict(jwt, made("rs")), "ada");
    return fetch_count > 2;
  });
  const Error unknown = error_of(jwt.verify<Visitor>(made("next")));
  EXPECT_EQ(unknown.code(), Code::unavailable);
  EXPECT_THAT(unknown.message(), HasSubstr("answered 404"));
  published = made("next_keys");
  turn_until([&] { return verdict(jwt, made("rs")) != "ada"; });
}

TEST_F(Tokens, TheGuardTakesABearerTokenOrAnswers401) {
  start(login_module, fmt::format("[jwt.login]\nsecret = '{}'", shared_secret));
  Client client = connect();
  const std::string token = client.ask("POST", "/login?name=ada").body;
  EXPECT_EQ(client.ask("GET", "/me", "", "Authorization: bearer " + token + "\r\n").body, "ada");
  const Reply without =
      client.ask("GET", "/me?token=" + token, "", "Cookie: token=" + token + "\r\n");
  EXPECT_EQ(without.status, 401);
  EXPECT_EQ(without.header("www-authenticate"), "Bearer");
  const Reply expired =
      client.ask("GET", "/me", "", "Authorization: Bearer " + made("expired") + "\r\n");
  EXPECT_EQ(expired.status, 401);
  EXPECT_EQ(expired.header("www-authenticate"), R"(Bearer error="invalid_token")");
  EXPECT_THAT(expired.body, HasSubstr("the token has expired"));
}

TEST_F(Tokens, TheGuardTakesACookieOrAQueryParameterIfItIsToldTo) {
  start(login_module, fmt::format("[jwt.login]\nsecret = '{}'\ncookie = 'c'\nquery_parameter = 'q'",
                                  shared_secret));
  EXPECT_EQ(get("/me?a=b&q=" + made("hs")).body, "ada");
  EXPECT_EQ(connect().ask("GET", "/me", "", "Cookie: a=b; c=" + made("hs") + "\r\n").body, "ada");
  EXPECT_EQ(get("/me?q=" + made("none")).status, 401);
}

}  // namespace
}  // namespace gyre::testing
