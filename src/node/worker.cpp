#include "node/worker.hpp"

#include "app/session_host.hpp"

namespace gyre::node {

Worker::Worker(Loop& loop, Setup setup)
    : loop_(loop),
      runtime_(loop, setup.document, std::move(setup.modules),
               {.worker_index = setup.index,
                .session_memory = setup.settings.session_memory->bytes / *setup.settings.workers}),
      server_(loop, setup.settings.http, std::move(setup.on_connection_closed)) {
  runtime_.bind_cmds(server_);
  setup.document.check_all_read();
}

Worker::~Worker() {
  runtime_.set_transport(nullptr);
}

void Worker::join(const RunFolder& folder, SlotTable slots) {
  peers_.emplace(loop_, folder, slots, runtime_.worker_index(), runtime_.sessions());
  runtime_.set_transport(&*peers_);
}

void Worker::drain() {
  server_.shut_down();
  runtime_.background().cancel_daemons();
}

bool Worker::is_drained() {
  return server_.is_quiet() && runtime_.background().size() == 0;
}

void Worker::close_sessions() {
  runtime_.sessions().close();
}

bool Worker::are_sessions_quiet() {
  return runtime_.sessions().is_quiet() && runtime_.background().size() == 0;
}

}  // namespace gyre::node
