#include "support/browser.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "support/stores.hpp"

namespace gyre::testing {
namespace {

constexpr std::string_view driver = R"js(
  const [url, ...flags] = process.argv.slice(1);
  const browser = require("child_process").spawn("chromium", [...flags, "--remote-debugging-pipe"],
                                                 {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});
  const waiting = new Map();
  let unread = "", last = 0, sessionId;
  browser.stdio[4].setEncoding("utf8").on("data", text => {
    const messages = (unread + text).split("\0");
    unread = messages.pop();
    for (const {id, method, result} of messages.map(JSON.parse)) waiting.get(id ?? method)?.(result);
  });
  const next = key => new Promise(resolve => waiting.set(key, resolve));
  const ask = (method, params) => {
    browser.stdio[3].write(JSON.stringify({id: ++last, sessionId, method, params}) + "\0");
    return next(last);
  };
  const run = async expression => (await ask("Runtime.evaluate", {expression})).result.value;
  const load = action => Promise.all([next("Page.loadEventFired"), action()]);
  const until = async expression => {
    for (const end = Date.now() + 12000; !await run(`Boolean(${expression})`);) {
      if (Date.now() > end) throw new Error(`never: ${expression}\n${await run("document.body.innerText")}`);
      await new Promise(resolve => setTimeout(resolve, 20));
    }
  };
  const drive = async script => {
    const {targetId} = await ask("Target.createTarget", {url: "about:blank"});
    ({sessionId} = await ask("Target.attachToTarget", {targetId, flatten: true}));
    await ask("Page.enable");
    await script();
    sessionId = undefined;
    ask("Browser.close");
  };
)js";

}  // namespace

std::string browse(const std::string& url, std::string_view script) {
  const TemporaryFolder profile;
  return output_of(
      {"node", "-e", fmt::format("{}drive(async () => {{{}}});", driver, script), "--", url,
       "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
       "--disable-component-update", "--disable-crash-reporter",
       "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
       "--user-data-dir=" + profile.path(), geteuid() == 0 ? "--no-sandbox" : "--headless"});
}

}  // namespace gyre::testing
