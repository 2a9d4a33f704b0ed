// The three Cmds, which know nothing of HTTP or gRPC. On a node without the logic role, the two
// that run Chains pass their requests on to themselves on one that has it.
#pragma once

#include <gyre/gyre.hpp>

#include "engine/reply.hpp"
#include "service/profile.hpp"

namespace recommend {

using Chain = gyre::Chain<Query, Slate>;

inline constexpr unsigned usual_count = 10;
inline constexpr unsigned most_results = 100;
inline constexpr unsigned longest_id = 256;

struct Recommend {
  struct Request {
    std::string user;
    unsigned count = usual_count;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::user).length(1, longest_id);
      rules(&Request::count).range(1, most_results);
    }
  };

  gyre::Snapshot<Model> model;
  Chain recommend;
  gyre::Service<Recommend> on_logic;

  gyre::Step<Recommendations> operator()(const Request& request) const;
};

struct Similar {
  struct Request {
    std::string item;
    unsigned count = usual_count;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::count).range(1, most_results);
    }
  };

  gyre::Snapshot<Model> model;
  Chain similar;
  gyre::Service<Similar> on_logic;

  gyre::Step<Recommendations> operator()(const Request& request) const;
};

struct Feedback {
  struct Request {
    std::string user;
    std::string item;
    Verb action = Verb::like;

    static void constrain(gyre::Rules<Request> rules) {
      rules(&Request::user).length(1, longest_id);
    }
  };

  gyre::Snapshot<Model> model;
  gyre::Sessions<Profile> profiles;

  gyre::Step<> operator()(const Request& request) const;
};

struct Cmds {
  Recommend recommend;
  Similar similar;
  Feedback feedback;
};

void add_rpcs(gyre::App& app, const Cmds& cmds);
void add_page(gyre::App& app, const Cmds& cmds);

}  // namespace recommend
