// The parts of the service, each of which lists its own Cmds.
#pragma once

#include <gyre/http.hpp>

namespace chat {

void add_login(gyre::App& app, const gyre::http::Group& signed_in);
void add_rooms(const gyre::http::Group& signed_in);
void add_messaging(gyre::App& app, const gyre::http::Group& signed_in);
void add_event_stream(gyre::App& app, const gyre::http::Group& signed_in);
void add_push(gyre::App& app);

}  // namespace chat
