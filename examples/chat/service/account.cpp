#include "account.hpp"

namespace chat {

using gyre::Code;
using gyre::Error;

void refuse_password() {
  throw Error(Code::unauthenticated, "the name or the password is wrong");
}

gyre::Step<> require_login(gyre::SessionRef<Account> account, std::string login) {
  if (!(co_await account.call_if_exists<&Account::has_login>(login)).value_or(false)) {
    throw Error(Code::unauthenticated, "this login has ended; log in again");
  }
}

void Account::create(Password chosen) {
  if (password) {
    throw Error(Code::conflict, "that name is taken", "name");
  }
  password = std::move(chosen);
}

void Account::require_hash(const std::string& hash) const {
  if (!password || password->hash != hash) {
    refuse_password();
  }
}

gyre::Step<> Account::log_in(std::string hash, std::string login,
                             std::optional<gyre::Duration> lifetime) {
  require_hash(hash);
  logins.push_back(login);
  if (lifetime) {
    self.timer(login).after<&Account::log_out>(*lifetime, login);
  }
  if (logins.size() > most_logins) {
    co_await log_out(logins.front());
  }
}

gyre::Step<> Account::change_password(std::string hash, Password chosen, std::string login) {
  require_hash(hash);
  password = std::move(chosen);
  co_await log_out_others(login);
}

gyre::Step<> Account::log_out(std::string login) {
  return end_logins({std::move(login)});
}

gyre::Step<> Account::log_out_others(const std::string& login) {
  std::vector<std::string> others = logins;
  std::erase(others, login);
  return end_logins(std::move(others));
}

// A socket checks its login once it can be reached, and that check cannot run during this method.
// So each is either closed here or refused there. Those whose logins are left connect again.
gyre::Step<> Account::end_logins(std::vector<std::string> ending) {
  for (const std::string& login : ending) {
    std::erase(logins, login);
    self.timer(login).cancel();
  }
  constexpr int login_ended = 4001;
  co_await users.disconnect(self.key(), login_ended, "a login has ended; connect again");
}

bool Account::add_room(const std::string& room) {
  if (!has_space_for(room)) {
    return false;
  }
  rooms.insert(room);
  return true;
}

}  // namespace chat
