#include "node/wind_down.hpp"

namespace gyre::node {

void WindDown::stop() {
  if (stage_ < Stage::draining) {
    worker_.drain();
    begin(Stage::draining, worker_.settings().drain_timeout);
  }
}

void WindDown::retire() {
  if (stage_ == Stage::serving) {
    worker_.drain(true);
    begin(Stage::retiring, worker_.settings().drain_timeout);
  }
}

void WindDown::begin(Stage stage, Duration limit) {
  stage_ = stage;
  deadline_ = later(loop_.now(), limit);
  loop_.set_timer(*this, loop_.now());
}

void WindDown::end() {
  cancel_timer();
  loop_.stop();
}

void WindDown::cut_off_what_is_left() {
  if (!worker_.is_drained()) {
    log::warning("cutting off work that is unfinished at drain_timeout",
                 {{"connections", worker_.connection_count()}});
    worker_.cut_off();
  }
}

void WindDown::on_timer() {
  loop_.set_timer(*this, Duration(2));
  const bool is_late = loop_.now() >= deadline_;
  switch (stage_) {
    case Stage::serving:
      break;
    case Stage::retiring:
      if (worker_.connection_count() == 0) {
        worker_.stop_datagrams();
      }
      if ((worker_.is_drained() && worker_.is_unvisited() && channel_.has_sent_all()) || is_late) {
        cut_off_what_is_left();
        end();
      }
      break;
    case Stage::draining:
      if (worker_.is_drained() || is_late) {
        cut_off_what_is_left();
        drained_.arrive();
        stage_ = Stage::awaiting_drained;
      }
      break;
    case Stage::awaiting_drained:
      if (drained_.have_all_arrived() || is_late) {
        worker_.close_sessions();
        begin(Stage::closing_sessions, worker_.settings().hooks_timeout());
      }
      break;
    case Stage::closing_sessions:
      if (worker_.are_sessions_quiet() || is_late) {
        closed_.arrive();
        stage_ = Stage::awaiting_closed;
      }
      break;
    case Stage::awaiting_closed:
      if (is_late && !worker_.are_sessions_quiet()) {
        log::error("stopping before every Session has finished its calls and its on_idle");
      }
      if (is_late || (worker_.are_sessions_quiet() && closed_.have_all_arrived())) {
        end();
      }
      break;
  }
}

}  // namespace gyre::node
