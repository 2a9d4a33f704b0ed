#include <unistd.h>

#include "../../push/chat_module.hpp"

void gyre_module(gyre::App& app) {
  chat_module(app);
  app.cmd("GET /worker", [] { return std::to_string(getpid()); });
}
