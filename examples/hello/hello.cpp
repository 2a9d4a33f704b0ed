// Counts the requests for each path, whichever worker they reach.

#include <gyre/http.hpp>

// A Session is a plain struct. One lives per key, on one worker, so it needs no lock.
struct Page {
  std::int64_t hits = 0;

  std::int64_t hit() { return ++hits; }
  std::int64_t count() const { return hits; }
};

struct Count {
  std::int64_t hits;
};

// A Cmd is an entry point. Gyre fills in its handles.
struct Visit {
  gyre::Sessions<Page> pages;

  // A Step is work that waits without blocking.
  gyre::Step<Count> operator()(gyre::http::Request request) const {
    co_return Count{co_await pages[request.path()].call<&Page::hit>()};
  }
};

struct Look {
  gyre::Sessions<Page> pages;

  // The path, the query and a JSON body bind to this by name.
  struct Request {
    std::string path;
  };

  gyre::Step<Count> operator()(Request request) const {
    const auto hits = co_await pages[request.path].call_if_exists<&Page::count>();
    co_return Count{hits.value_or(0)};
  }
};

void gyre_module(gyre::App& app) {
  app.session<Page, &Page::hit, &Page::count>();
  app.cmd<Look>("GET /_hits");
  app.cmd<Visit>("/{*path}");
}
