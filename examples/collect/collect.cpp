// Collects events, and keeps live figures of them. docs/collect.md describes it.

#include "counters.hpp"
#include "importing.hpp"
#include "queries.hpp"
#include "receiving.hpp"

void gyre_module(gyre::App& app) {
  using namespace collect;
  const auto options = app.handle<gyre::Settings<Options>>("collect");
  const Intake intake = Intake::set_up(app, *options);
  add_receiving(app, intake);

  gyre::http::Group api = guarded_api(app, options);
  add_queries(api, Follower::set_up(app), options);
  add_counters(app, api, *options);
  add_importing(app, api, intake, options);
  app.cmd("GET /{*path}", gyre::http::Files("site"));
}
