// Gives tokens for passwords, and tickets for tokens.

#include <gyre/core/offload.hpp>
#include <gyre/jwt.hpp>

#include "account.hpp"
#include "notes/secrets.hpp"
#include "routes.hpp"

namespace chat {
namespace {

struct Credentials {
  std::string name;
  gyre::Secret password;

  static void constrain(gyre::Rules<Credentials> rules) {
    rules(&Credentials::name).check(name_rule, is_name);
    rules(&Credentials::password).length(10, 200);
  }
};

struct Token {
  std::string token;
};

struct Passwords {
  /// Each account keeps the cost that it was made with, so this may be raised at any time.
  int cost = 1 << 15;
};

struct SignUp {
  gyre::Sessions<Account> accounts;
  gyre::Jwt login;
  gyre::Settings<Passwords> passwords;

  gyre::Step<Token> operator()(Credentials given) const {
    Password chosen{passwords->cost, random_id()};
    chosen.hash = co_await gyre::offload(hash_password, given.password, chosen.salt, chosen.cost);
    co_await accounts[given.name].call<&Account::create>(chosen);
    co_return Token{login.sign(User{given.name})};
  }
};

struct LogIn {
  gyre::Sessions<Account> accounts;
  gyre::Jwt login;
  gyre::Settings<Passwords> passwords;

  gyre::Step<Token> operator()(Credentials given) const {
    const auto found = co_await accounts[given.name].call_if_exists<&Account::read_password>();
    // An unknown name costs as much time as a wrong password.
    const Password known = found.value_or(std::nullopt).value_or(Password{passwords->cost});
    const std::string hash =
        co_await gyre::offload(hash_password, given.password, known.salt, known.cost);
    if (!is_same_hash(hash, known.hash)) {
      throw gyre::Error(gyre::Code::unauthenticated, "the name or the password is wrong");
    }
    co_return Token{login.sign(User{given.name})};
  }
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
  const auto strangers = app.group("/api").use(
      gyre::http::RateLimit("accounts", {.requests = 10, .per = std::chrono::minutes(1)}));
  strangers.cmd<SignUp>("POST /users");
  strangers.cmd<LogIn>("POST /login");
  signed_in.cmd<IssueTicket>("POST /tickets");
}

}  // namespace chat
