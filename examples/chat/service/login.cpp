// Gives tokens for passwords, and tickets for tokens; and takes tokens back.

#include <gyre/core/offload.hpp>
#include <gyre/jwt.hpp>

#include "account.hpp"
#include "notes/secrets.hpp"
#include "routes.hpp"

namespace chat {
namespace {

constexpr std::size_t shortest_password = 10;
constexpr std::size_t longest_password = 200;

struct Credentials {
  std::string name;
  gyre::Secret password;
  /// Only for signing up.
  std::optional<gyre::Secret> invitation;

  static void constrain(gyre::Rules<Credentials> rules) {
    rules(&Credentials::name).check(name_rule, is_name);
    rules(&Credentials::password).length(shortest_password, longest_password);
  }
};

struct Token {
  std::string token;
};

struct Passwords {
  /// Each account keeps the cost that it was made with, so this may be raised at any time.
  int cost = 1 << 15;
};

struct Admission {
  /// Without it, anyone may sign up.
  std::optional<gyre::Secret> invitation;
};

gyre::Step<Password> hash_anew(gyre::Secret given, int cost) {
  Password chosen{cost, random_id()};
  chosen.hash = co_await gyre::offload(hash_password, given, chosen.salt, chosen.cost);
  co_return chosen;
}

/// Gives the account's hash, if the password is right.
gyre::Step<std::optional<std::string>> match(gyre::SessionRef<Account> account, gyre::Secret given,
                                             int cost) {
  const auto found = co_await account.call_if_exists<&Account::read_password>();
  // An unknown name costs as much time as a wrong password.
  const Password known = found.value_or(std::nullopt).value_or(Password{cost});
  const std::string hash = co_await gyre::offload(hash_password, given, known.salt, known.cost);
  co_return is_same_hash(hash, known.hash) ? std::optional(hash) : std::nullopt;
}

gyre::Step<Token> issue(const gyre::Sessions<Account>& accounts, const gyre::Jwt& login,
                        std::string name, std::string hash) {
  struct Expiry {
    std::optional<std::int64_t> exp;
  };
  const User user{std::move(name), random_id()};
  const std::string token = login.sign(user);
  std::optional<gyre::Duration> lifetime;
  if (const auto [exp] = co_await login.verify<Expiry>(token); exp) {
    const auto now = gyre::WallClock::now().time_since_epoch();
    lifetime = std::chrono::seconds(*exp) - std::chrono::floor<gyre::Duration>(now);
  }
  co_await accounts[user.sub].call<&Account::log_in>(hash, user.sid, lifetime);
  co_return Token{token};
}

struct SignUp {
  gyre::Sessions<Account> accounts;
  gyre::Jwt login;
  gyre::Settings<Passwords> passwords;
  gyre::Settings<Admission> sign_up;

  gyre::Step<Token> operator()(Credentials given) const {
    const std::optional<gyre::Secret>& wanted = sign_up->invitation;
    if (wanted &&
        !(given.invitation && is_same_hash(given.invitation->reveal(), wanted->reveal()))) {
      throw gyre::Error(gyre::Code::permission_denied, "signing up needs the right invitation",
                        "invitation");
    }
    const Password chosen = co_await hash_anew(given.password, passwords->cost);
    co_await accounts[given.name].call<&Account::create>(chosen);
    co_return co_await issue(accounts, login, given.name, chosen.hash);
  }
};

struct LogIn {
  gyre::Sessions<Account> accounts;
  gyre::Jwt login;
  gyre::Settings<Passwords> passwords;

  gyre::Step<Token> operator()(Credentials given) const {
    const auto hash = co_await match(accounts[given.name], given.password, passwords->cost);
    if (!hash) {
      refuse_password();
    }
    co_return co_await issue(accounts, login, given.name, *hash);
  }
};

struct ChangePassword {
  gyre::Sessions<Account> accounts;
  gyre::Settings<Passwords> passwords;

  struct Request {
    gyre::Secret password;
    gyre::Secret new_password;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::password).length(shortest_password, longest_password);
      rules(&Request::new_password).length(shortest_password, longest_password);
    }
  };

  gyre::Step<> operator()(Me me, Request given) const {
    const auto hash = co_await match(accounts[me->sub], given.password, passwords->cost);
    if (!hash) {
      throw gyre::Error(gyre::Code::permission_denied, "the present password is wrong", "password");
    }
    const Password chosen = co_await hash_anew(given.new_password, passwords->cost);
    co_await accounts[me->sub].call<&Account::change_password>(*hash, chosen, me->sid);
  }
};

template <auto Method>
struct LogOut {
  gyre::Sessions<Account> accounts;

  gyre::Step<> operator()(Me me) const { return accounts[me->sub].template call<Method>(me->sid); }
};

struct IssueTicket {
  gyre::Jwt ticket;

  struct Reply {
    std::string ticket;
    std::string user;
  };

  Reply operator()(Me me) const { return {ticket.sign(*me), me->sub}; }
};

}  // namespace

void add_login(gyre::App& app, const gyre::http::Group& signed_in) {
  const auto admission = app.handle<gyre::Settings<Admission>>("sign_up");
  if (admission->invitation && admission->invitation->reveal().size() < shortest_password) {
    throw gyre::Error(gyre::Code::invalid_argument,
                      "settings.sign_up.invitation needs 10 bytes or more");
  }
  const gyre::http::RateLimit guesses("accounts", {.requests = 10, .per = std::chrono::minutes(1)});
  const auto strangers = app.group("/api").use(guesses);
  strangers.cmd<SignUp>("POST /users");
  strangers.cmd<LogIn>("POST /login");
  signed_in.group().use(guesses).cmd<ChangePassword>("PUT /password");
  signed_in.cmd<LogOut<&Account::log_out>>("POST /logout");
  signed_in.cmd<LogOut<&Account::log_out_others>>("POST /logout/others");
  signed_in.cmd<IssueTicket>("POST /tickets");
}

}  // namespace chat
