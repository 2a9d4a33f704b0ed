#include "service/cmds.hpp"

#include "service/features.hpp"
#include "service/stages.hpp"

namespace recommend {
namespace {

gyre::Step<Recommendations> answer(gyre::Snapshot<Model> model, Chain chain, Query query) {
  auto [slate, report] = co_await chain.run(query, query.subject);
  co_return Recommendations{describe(*model, slate, query.count),
                            model.id(),
                            std::move(slate.ranker),
                            std::move(report.variant),
                            report.degraded,
                            std::move(report.stages)};
}

}  // namespace

gyre::Step<Recommendations> Recommend::operator()(const Request& request) const {
  return on_logic.is_here() ? answer(model, recommend, {request.user, request.count})
                            : on_logic(request);
}

gyre::Step<Recommendations> Similar::operator()(const Request& request) const {
  return on_logic.is_here() ? answer(model, similar, {request.item, request.count})
                            : on_logic(request);
}

gyre::Step<> Feedback::operator()(const Request& request) const {
  if (!model->items.find(request.item)) {
    throw gyre::Error(gyre::Code::not_found, "there is no such item", "item");
  }
  co_await profiles[request.user].call<&Profile::record>(Action{request.item, request.action});
}

}  // namespace recommend

void gyre_module(gyre::App& app) {
  using namespace recommend;
  const auto profiles =
      app.session<Profile, &Profile::record, &Profile::recent>({.makes_way = true});
  const auto model = app.handle<gyre::Snapshot<Model>>("model");
  const Cmds cmds{{model, app.handle<Chain>("recommend"), app.handle<gyre::Service<Recommend>>()},
                  {model, app.handle<Chain>("similar"), app.handle<gyre::Service<Similar>>()},
                  {model, profiles}};
  app.service<Recommend>(gyre::Role::logic);
  app.service<Similar>(gyre::Role::logic);
  app.service<ReadFeatures>(gyre::Role::data);
  add_stages(app);
  app.cmd("GET /recommend/{user}", cmds.recommend);
  app.cmd("GET /similar/{item}", cmds.similar);
  app.cmd("POST /feedback", cmds.feedback);
  add_rpcs(app, cmds);
  add_page(app, cmds);
}
