// Everything in http.hpp, and Topics, WebSockets and server-sent events.
#pragma once

#include <gyre/app/topic.hpp>
#include <gyre/http.hpp>
#include <gyre/http/events.hpp>
#include <gyre/http/websocket.hpp>
