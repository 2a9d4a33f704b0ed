// A chat service, as the manual shows it.
#pragma once

#include <gyre/push.hpp>

struct Member {
  std::string id;
};

struct Line {
  std::string from;
  std::string text;
};

struct Chat {
  gyre::Topic<Line> rooms;

  struct Join {
    std::string room;
    std::optional<std::string> since;
  };
  struct Say {
    std::string room;
    std::string text;
    std::optional<std::string> once;
  };

  auto join(gyre::Socket<Member> me, const Join& join) const {
    return me.subscribe(rooms[join.room], join.since);
  }
  auto say(gyre::Socket<Member> me, const Say& say) const {
    return rooms[say.room].publish({me->id, say.text}, {.once = say.once.value_or("")});
  }
  bool leave(gyre::Socket<Member> me, const Join& join) const {
    return me.unsubscribe(rooms[join.room]);
  }
};

struct Watch {
  gyre::Topic<Line> rooms;

  struct Request {
    std::string room;
  };

  gyre::http::Events operator()(const Request& request) const { return {{rooms[request.room]}}; }
};

inline Member log_in(gyre::http::Request request) {
  if (request.query().empty()) {
    throw gyre::Error(gyre::Code::unauthenticated, "who are you?");
  }
  return {std::string(request.query())};
}

inline void chat_module(gyre::App& app) {
  auto chat = app.websocket("/chat", log_in, {.compression = true});
  chat.on<&Chat::join>("join").on<&Chat::say>("say").on<&Chat::leave>("leave");
  app.cmd<Watch>("GET /watch/{room}");
}
