// A page on which to pick a user, like an item, and see the list change. It has no script.

#include <fmt/core.h>

#include <gyre/http.hpp>
#include <gyre/http/target.hpp>

#include "service/cmds.hpp"

namespace recommend {
namespace {

constexpr std::string_view style = R"(
  body { font: 16px/1.4 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
         color: #1d2433; }
  main { display: flex; flex-wrap: wrap; gap: 0 3rem; }
  section:first-child { flex: 1 1 26rem; }
  section { flex: 0 1 20rem; }
  input, button { font: inherit; padding: .25rem .7rem; border: 1px solid #aab3c5;
                  border-radius: .3rem; background: #fff; }
  button { cursor: pointer; white-space: nowrap; }
  button:hover { background: #e8eefc; }
  ol { padding: 0; }
  li { display: flex; gap: .5rem; align-items: center; padding: .45rem 0;
       border-top: 1px solid #e2e6ee; }
  li div { flex: 1; overflow-wrap: anywhere; }
  li form { white-space: nowrap; }
  small { display: block; color: #566076; }
  table { width: 100%; }
  th { text-align: left; font-weight: normal; }
  td { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
  .degraded, .late, .failed { color: #a33b00; }
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char byte : text) {
    html += std::string_view("<>&\"'").contains(byte) ? fmt::format("&#{};", int{byte})
                                                      : std::string(1, byte);
  }
  return html;
}

std::string render_items(const std::string& user, const Recommendations& reply) {
  std::string html;
  for (const Item& item : reply.items) {
    html += fmt::format(R"(
      <li><div><b>{}</b><small>{}</small></div>
        <form method="post"><input type="hidden" name="user" value="{}">
          <input type="hidden" name="item" value="{}">
          <button name="action" value="like">Like</button>
          <button name="action" value="dislike">Not for me</button></form></li>)",
                        escaped(item.title.value_or("Item " + item.id)), escaped(item.why),
                        escaped(user), escaped(item.id));
  }
  return html;
}

std::string render_stages(const Recommendations& reply) {
  std::uint32_t longest = 1;
  for (const gyre::StageReport& stage : reply.stages) {
    longest = std::max(longest, stage.microseconds);
  }
  std::string html;
  for (const auto& [name, outcome, microseconds] : reply.stages) {
    html += fmt::format(
        R"(
      <tr class="{0}"><th>{1}{2}</th><td><progress max="{3}" value="{4}"></progress></td>
        <td>{4} µs</td></tr>)",
        name_of(outcome), escaped(name),
        outcome == gyre::StageOutcome::done ? "" : fmt::format(", {}", name_of(outcome)), longest,
        microseconds);
  }
  return html;
}

struct Visit {
  std::optional<std::string> user;
};

gyre::Step<gyre::http::Response> show(const Recommend& cmd, const Visit& visit) {
  const Model& model = *cmd.model;
  std::string known;
  for (Row row = 0; row < std::min<std::size_t>(model.users.size(), 50); ++row) {
    known += fmt::format(R"(<option value="{}">)", escaped(model.users[row]));
  }
  Recommend::Request request{visit.user.value_or("")};
  if (request.user.empty()) {
    request.user = model.users.size() > 0 ? model.users[0] : "guest";
  }
  gyre::validate(request);
  const Recommendations reply = co_await cmd(request);
  co_return gyre::http::Response{
      .content_type = "text/html; charset=utf-8",
      .headers = {{"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"},
                  {"Cache-Control", "no-store"}},
      .body = fmt::format(
          R"(<!doctype html><html lang="en"><title>Recommendations</title>
<meta name="viewport" content="width=device-width"><style>{0}</style>
<h1>Recommendations</h1>
<form><label>User <input name="user" value="{1}" list="users" required></label>
  <datalist id="users">{2}</datalist> <button>Show</button>
  <small>Any other name is a new user.</small></form>
<main><section><h2>For {1}</h2>{3}<ol>{4}</ol></section>
<section><h2>Stages</h2><table>{5}</table>
  <p><small>Variant {6}, ranker {7}, model {8}</small></p></section></main>)",
          style, escaped(request.user), known,
          reply.degraded ? R"(<p class="degraded">Some stages were left out.</p>)" : "",
          render_items(request.user, reply), render_stages(reply), escaped(reply.variant),
          escaped(reply.ranker), reply.model)};
}

gyre::Step<gyre::http::Response> act(const Feedback& cmd, const Feedback::Request& request) {
  co_await cmd(request);
  co_return gyre::http::Response::redirect(gyre::http::Target("?user={}", request.user).text());
}

}  // namespace

void add_page(gyre::App& app, const Cmds& cmds) {
  app.cmd("GET /", [cmd = cmds.recommend](const Visit& visit) { return show(cmd, visit); });
  app.cmd("POST /",
          [cmd = cmds.feedback](const Feedback::Request& request) { return act(cmd, request); });
}

}  // namespace recommend
