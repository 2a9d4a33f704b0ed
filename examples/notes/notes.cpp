// A small API with accounts, in which each user keeps private notes in a SQL database.

#include <gyre/core/offload.hpp>
#include <gyre/http.hpp>
#include <gyre/jwt.hpp>
#include <gyre/sql.hpp>

#include "secrets.hpp"

using namespace std::chrono_literals;
namespace http = gyre::http;

/// The claims of a token.
struct User {
  std::string sub;
};
using Me = http::Guarded<User>;

struct Credentials {
  std::string name;
  gyre::Secret password;

  static void constrain(gyre::Rules<Credentials> rules) {
    rules(&Credentials::name).length(1, 40);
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
  gyre::Sql notes;                      // [sql.notes]
  gyre::Jwt login;                      // [jwt.login]
  gyre::Settings<Passwords> passwords;  // [settings.passwords]

  gyre::Step<http::Response> operator()(Credentials given) const {
    const std::string salt = random_id();
    const std::string hash =
        co_await gyre::offload(hash_password, given.password, salt, passwords->cost);
    co_await notes.execute("INSERT INTO users VALUES (?, ?, ?, ?)", given.name, passwords->cost,
                           salt, hash);
    co_return http::Response::json(201, Token{login.sign(User{given.name})});
  }
};

struct LogIn {
  gyre::Sql notes;
  gyre::Jwt login;
  gyre::Settings<Passwords> passwords;

  struct Account {
    int cost;
    std::string salt;
    std::string hash;
  };

  gyre::Step<Token> operator()(Credentials given) const {
    const auto found = co_await notes.first<Account>(
        "SELECT cost, salt, hash FROM users WHERE name = ?", given.name);
    // An unknown name costs as much time as a wrong password.
    const Account account = found.value_or(Account{passwords->cost, "", ""});
    const std::string hash =
        co_await gyre::offload(hash_password, given.password, account.salt, account.cost);
    if (!is_same_hash(hash, account.hash)) {
      throw gyre::Error(gyre::Code::unauthenticated, "the name or the password is wrong");
    }
    co_return Token{login.sign(User{given.name})};
  }
};

struct Note {
  std::string id;
  std::string title;
  std::string body;
};

struct NoteId {
  std::string id;
};

template <class Text>
void constrain_text(gyre::Rules<Text> rules) {
  rules(&Text::title).length(1, 200);
  rules(&Text::body).length(0, 100'000);
}

struct Draft {
  std::string title;
  std::optional<std::string> body;

  static void constrain(gyre::Rules<Draft> rules) { constrain_text(rules); }
};

struct Change {
  std::string id;
  std::optional<std::string> title;
  std::optional<std::string> body;

  static void constrain(gyre::Rules<Change> rules) { constrain_text(rules); }
};

struct Page {
  int offset = 0;
  int limit = 20;

  static void constrain(gyre::Rules<Page> rules) {
    rules(&Page::offset).range(0);
    rules(&Page::limit).range(1, 100);
  }
};

void add_note_routes(const http::Group& group, const gyre::Sql& notes) {
  group.cmd("POST", [notes](Me me, Draft draft) -> gyre::Step<http::Response> {
    const Note note{random_id(), draft.title, draft.body.value_or("")};
    co_await notes.execute("INSERT INTO notes VALUES (?, ?, ?, ?)", note.id, me->sub, note.title,
                           note.body);
    auto response = http::Response::json(201, note);
    response.headers.push_back({"Location", "/notes/" + note.id});
    co_return response;
  });

  group.cmd("GET", [notes](Me me, Page page) {
    return notes.query<Note>(
        "SELECT id, title, body FROM notes WHERE owner = ? ORDER BY title, id LIMIT ? OFFSET ?",
        me->sub, page.limit, page.offset);
  });

  group.cmd("GET /{id}", [notes](Me me, const NoteId& note) {
    return notes.first<Note>("SELECT id, title, body FROM notes WHERE id = ? AND owner = ?",
                             note.id, me->sub);
  });

  group.cmd("PATCH /{id}", [notes](Me me, const Change& change) {
    return notes.first<Note>(
        "UPDATE notes SET title = COALESCE(?, title), body = COALESCE(?, body) "
        "WHERE id = ? AND owner = ? RETURNING id, title, body",
        change.title, change.body, change.id, me->sub);
  });

  group.cmd("DELETE /{id}", [notes](Me me, NoteId note) -> gyre::Step<> {
    const auto changes =
        co_await notes.execute("DELETE FROM notes WHERE id = ? AND owner = ?", note.id, me->sub);
    if (changes.rows == 0) {
      throw gyre::Error(gyre::Code::not_found, "there is no such note");
    }
  });
}

void gyre_module(gyre::App& app) {
  const auto api = app.group().use(http::RequestIds());

  const auto accounts = api.group().use(http::RateLimit("accounts", {.requests = 10, .per = 1min}));
  accounts.cmd<SignUp>("POST /users");
  accounts.cmd<LogIn>("POST /login");

  add_note_routes(api.group("/notes").use(gyre::jwt<User>("login")),
                  app.handle<gyre::Sql>("notes"));
  api.cmd("GET /openapi.json", http::OpenApi({.title = "Notes", .version = "1"}));
}
