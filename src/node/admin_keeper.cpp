#include "node/admin_keeper.hpp"

#include <sys/wait.h>

#include <csignal>

#include <gyre/core/error.hpp>

#include "net/sockets.hpp"

namespace gyre::node {
namespace {

constexpr Duration restart_delay{500};

}  // namespace

AdminKeeper::AdminKeeper(Loop& loop, const RunFolder& folder, const Release& release,
                         Descriptor inherited)
    : loop_(loop), folder_(folder), release_(release), socket_(std::move(inherited)) {
  try {
    if (!socket_) {
      socket_ = net::open_listener(*release.settings.admin.listen, net::Delivery::stream,
                                   net::patience_at_start);
    }
  } catch (const Error& error) {
    throw Error(error.code(), "admin.listen: " + error.message());
  }
  loop.set_timer(*this, Duration::zero());
}

void AdminKeeper::on_timer() {
  try {
    const Descriptor folder = folder_.share();
    process_ =
        spawn_with_channel(own_program, {"admin"}, "",
                           std::array{release_.saved.number(), folder.number(), socket_.number()});
  } catch (const Error& error) {
    log::error("cannot start the admin process", {{"error", error.message()}});
    loop_.set_timer(*this, restart_delay);
  }
}

void AdminKeeper::reap() {
  if (process_ && waitpid(process_->pid, nullptr, WNOHANG) == process_->pid) {
    log::warning("the admin process has ended, and is started again");
    process_.reset();
    loop_.set_timer(*this, restart_delay);
  }
}

void AdminKeeper::end_process() {
  if (const std::optional<Spawned> ending = std::exchange(process_, std::nullopt)) {
    kill(ending->pid, SIGKILL);
    waitpid(ending->pid, nullptr, 0);
    loop_.set_timer(*this, restart_delay);
  }
}

}  // namespace gyre::node
