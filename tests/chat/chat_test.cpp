// examples/chat, with its own settings, on real nodes. The clients are the scripts beside this
// file.

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "support/browser.hpp"
#include "support/etcd_server.hpp"
#include "support/file_limit.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

using Settings = RealNode::Settings;

const std::string push_key(32, 'p');
const std::string scripts = GYRE_SOURCE_FOLDER "/tests/chat/";

// The crowd comes from one address, and has no time for real password hashes.
const Settings lenient{"settings.passwords.cost=2", "rate_limit.accounts.requests=1000000"};

Settings lenient_and(Settings more) {
  more.insert(more.begin(), lenient.begin(), lenient.end());
  return more;
}

void install(RealNode& node) {
  node.folder.write("gyre.toml", fmt::format("listen = '0'\nworkers = 3\nio = '{}'\n{}", io_name(),
                                             read_file(built("examples/chat/gyre.toml"))));
  for (const std::string name : {"chat.so", "web"}) {
    std::filesystem::create_symlink(built("examples/chat/" + name), node.folder.path(name));
  }
  std::filesystem::create_directory(node.folder.path("secrets"));
  node.folder.write("secrets/login", std::string(32, 'l'));
  node.folder.write("secrets/push", push_key);
}

std::string url_of(const RealNode& node) {
  return fmt::format("http://127.0.0.1:{}", node.address.port());
}

void kill_worker(const RealNode& node, unsigned index) {
  const pid_t worker = node.worker_pid(index);
  kill(worker, SIGKILL);
  node.wait_for_replacement(index, worker);
}

void kill_node(RealNode& node) {
  const std::vector<node::Status::Worker> workers = node.status().workers;
  node.master->signal(SIGKILL);
  for (const node::Status::Worker& worker : workers) {
    kill(worker.pid, SIGKILL);
    wait_until([&] { return !is_alive(worker.pid); });
  }
  node.master->wait();
}

/// Strikes with each fault while the crowd is talking.
void run_crowd(int size, const std::vector<std::string>& urls,
               const std::vector<std::function<void()>>& faults) {
  std::vector<std::string> command{"node", scripts + "crowd.mjs", std::to_string(size),
                                   std::to_string(faults.size())};
  command.insert(command.end(), urls.begin(), urls.end());
  Process crowd(command);
  // The script has deadlines of its own, which grow with its size.
  const auto wait_for = [&](const std::string& line) {
    while (!crowd.has_ended() && !crowd.output().contains(line)) {
      std::this_thread::sleep_for(5ms);
    }
  };
  for (std::size_t round = 0; round < faults.size(); ++round) {
    wait_for(fmt::format("round {}\n", round));
    ASSERT_FALSE(crowd.has_ended()) << crowd.output();
    faults[round]();
    crowd.signal(SIGUSR2);
  }
  wait_for(" messages\n");
  EXPECT_EQ(crowd.wait(), 0);
  fmt::print("{}", crowd.output());
}

class Chat : public NodeTest {
 protected:
  Chat() { install(*this); }

  void play(const std::string& scenario, const Settings& settings = {}) {
    start(lenient_and(settings));
    output_of({"node", scripts + "scenarios.mjs", scenario, url_of(*this), push_key});
  }
};

TEST_F(Chat, LetsNobodyPoseAsAnother) {
  play("logins");
}

TEST_F(Chat, EndsLoginsAndTheirSocketsAtALogoutOrANewPassword) {
  play("logouts");
}

TEST_F(Chat, KeepsSigningUpToThoseWhoAreInvited) {
  play("invitations", {"settings.sign_up.invitation=open sesame"});
}

TEST_F(Chat, KeepsARoomToItsMembers) {
  play("membership");
}

TEST_F(Chat, GivesNoPowerOverARoomAndNoNewsOfItToThoseOutside) {
  play("leaving");
}

TEST_F(Chat, BoundsAUsersRoomsWhenManyAreJoinedAtOnce) {
  play("manyRooms");
}

TEST_F(Chat, KeepsAUsersDevicesInStepAndCatchesThemUp) {
  play("devices");
}

TEST_F(Chat, StoresARetriedMessageOnce) {
  play("retries");
}

TEST_F(Chat, HasAClientThatReplacesASilentConnection) {
  play("heartbeat");
}

TEST_F(Chat, SlowsAClientThatIsTooQuick) {
  play("limits", {"settings.limits.events_per_second=2", "rate_limit.accounts.requests=3"});
}

TEST_F(Chat, PushesOverHttpAndGrpcToSocketsAndEventStreams) {
  play("pushes");
}

TEST_F(Chat, TellsOfMessagesThatAreNoLongerKeptAndGivesTheRest) {
  play("gaps", {"topic.messages.history_entries=1", "topic.notices.history_entries=1"});
}

TEST_F(Chat, DoesNotStartWithoutGoodSecrets) {
  EXPECT_THAT(gyre("check", {"settings.push.key=short"}).output, HasSubstr("32 bytes"));
  EXPECT_THAT(gyre("check", {"settings.sign_up.invitation="}).output, HasSubstr("10 bytes"));
  std::filesystem::remove(folder.path("secrets/login"));
  const Finished finished = gyre("check");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.output, HasSubstr("secrets/login"));
}

// GYRE_CHAT_CLIENTS in the environment asks for more, and then for each fault three times.
TEST_F(Chat, GivesEachClientEveryMessageOnceAndInOrderThroughSwapsKillsAndReconnects) {
  const char* wanted = std::getenv("GYRE_CHAT_CLIENTS");
  raise_file_limit();
  const Settings settings = lenient_and({fmt::format("listen={}", free_port())});
  start(settings);
  std::vector<std::function<void()>> faults;
  for (unsigned index = 0; index < (wanted != nullptr ? 3 : 1); ++index) {
    faults.emplace_back([&] { succeed("reload"); });
    faults.emplace_back([&, index] { kill_worker(*this, index); });
  }
  faults.emplace_back([&] {
    kill_node(*this);
    start(settings);
  });
  run_crowd(wanted != nullptr ? std::stoi(wanted) : 60, {url_of(*this)}, faults);
}

TEST_F(Chat, RunsOnAClusterBySettingsAloneAndOutlastsANodeAndItsDatabase) {
  const EtcdServer etcd;
  SqlServer database(SqlServer::Kind::postgresql);
  const Settings settings =
      lenient_and({"workers=2", "cluster.etcd=" + etcd.url(), "cluster.lease=3s",
                   "durable.url=" + database.url(database.make_database())});
  const auto join = [&](RealNode& node, const std::string& name) {
    Settings own = settings;
    own.push_back("cluster.node=" + name);
    node.start(own);
  };
  RealNode other;
  install(other);
  join(*this, "a");
  join(other, "b");
  wait_until([&] {
    const auto run_folder = node::RunFolder::find(folder.path("state"));
    const auto cluster = node::ask_master(*run_folder, {node::Request::Verb::cluster})->cluster;
    return cluster->is_settled && cluster->nodes.size() == 2;
  });
  const auto restart_database = [&] {
    database.stop();
    database.start();
  };
  run_crowd(40, {url_of(*this), url_of(other)}, {[&] { kill_node(other); }, restart_database});
  // While etcd and the database are still there.
  master->signal(SIGTERM);
  EXPECT_EQ(master->wait(), 0);
  other.finish();
}

constexpr std::string_view two_users = R"js(
  const field = (form, name) => `document.forms["${form}"].elements["${name}"]`;
  const type = async (form, name, text) => {
    await run(`${field(form, name)}.focus()`);
    await ask("Input.insertText", {text});
  };
  const submit = async (form, name, text) => {
    await type(form, name, text);
    await run(`document.forms["${form}"].requestSubmit()`);
  };
  const shows = (selector, text) => until(`[...document.querySelectorAll(${JSON.stringify(selector)})]
      .some(element => element.textContent === ${JSON.stringify(text)})`);
  const open = async name => {
    const {targetId} = await ask("Target.createTarget", {url: "about:blank", newWindow: true});
    ({sessionId} = await ask("Target.attachToTarget", {targetId, flatten: true}));
    await ask("Page.enable");
    await ask("Emulation.setDeviceMetricsOverride", {width: 960, height: 520, deviceScaleFactor: 1, mobile: false});
    await load(() => ask("Page.navigate", {url}));
    await type("login", "user", name);
    await type("login", "password", "correct horse");
    await run(`document.getElementById("sign-up").click()`);
    await shows("#problem", "signing up needs the right invitation");
    await type("login", "invitation", "open sesame");
    await run(`document.getElementById("sign-up").click()`);
    await shows("#status", "online");
    await submit("join", "target", "lobby");
    await shows("#title", "#lobby");
    return sessionId;
  };
  const markup = `<img src=x onerror="document.title='run'"> <b>stays text</b>`;
  const [ann, bob] = [await open("ann"), await open("bob")];

  await submit("compose", "text", "Is the new build out?");
  sessionId = ann;
  await shows("#messages p", "Is the new build out?");
  await shows("#members .online", "bob×");
  await submit("compose", "text", "Swapped in a minute ago, and nobody was disconnected.");
  await submit("compose", "text", markup);
  sessionId = bob;
  await shows("#messages p", markup);
  await load(() => ask("Page.reload"));
  await shows("#messages p", markup);
  await submit("compose", "text", "Good. Markup is shown as it was typed, too.");
  await shows("#receipts", "Read by ann");

  sessionId = ann;
  await submit("join", "target", "@bob");
  await shows("#title", "@bob");
  await submit("compose", "text", "Lunch?");
  await run(`location.hash = "lobby"`);
  await shows("#title", "#lobby");
  await fetch(`${url}/push/everyone`, {method: "POST", body: JSON.stringify({id: "1", text: "Maintenance at <i>noon</i>"}),
      headers: {Authorization: `Bearer ${"p".repeat(32)}`, "Content-Type": "application/json"}});
  sessionId = bob;
  await shows("#rooms b", "1");
  await shows("#notices li", "Maintenance at <i>noon</i>");
  sessionId = ann;
  await type("compose", "text", "And");
  sessionId = bob;
  await shows("#typing", "Typing: ann");
  if (process.env.GYRE_SCREENSHOT) {
    require("fs").writeFileSync(process.env.GYRE_SCREENSHOT, (await ask("Page.captureScreenshot")).data, "base64");
  }
  console.log(await run(`[document.title, document.querySelectorAll("#messages li").length,
                          document.querySelectorAll("img, i, #messages b").length].join()`));

  sessionId = ann;
  await run(`document.querySelector("#members button").click()`);
  sessionId = bob;
  await until(`document.getElementById("conversation").hidden`);
  await submit("join", "target", "@nobody");
  await shows("#problem", "there is no such user");
  await run(`document.querySelector("summary").click()`);
  await type("password", "present", "correct horse");
  await submit("password", "chosen", "battery staple");
  await until(`document.getElementById("done").textContent`);
  const headers = {Authorization: `Bearer ${await run("sessionStorage.token")}`};
  await load(() => run(`document.getElementById("log-out").click()`));
  await until(`!document.forms.login.hidden`);
  console.log((await fetch(`${url}/api/rooms`, {headers})).status);
)js";

// GYRE_SCREENSHOT in the environment names a file for the manual's picture.
TEST_F(Chat, HasAPageOnWhichTwoUsersTalkAndMarkupStaysText) {
  start(lenient_and({"settings.sign_up.invitation=open sesame"}));
  EXPECT_EQ(browse(url_of(*this), two_users), "Chat,4,0\n401");
}

}  // namespace
}  // namespace gyre::testing
