// The same Cmds over gRPC: each message becomes the Cmd's own request, under the same rules.

#include "recommend.gyre.hpp"
#include "service/cmds.hpp"

namespace recommend {
namespace {

template <class Cmd>
gyre::Step<v1::Recommendations> list(const Cmd& cmd, std::string subject, unsigned count) {
  const typename Cmd::Request request{std::move(subject), count != 0 ? count : usual_count};
  gyre::validate(request);
  v1::Recommendations message;
  fill_message(co_await cmd(request), message);
  co_return message;
}

gyre::Step<v1::FeedbackReply> record(const Feedback& cmd, const v1::FeedbackRequest& message) {
  if (!v1::FeedbackRequest::Action_IsValid(message.action())) {
    throw gyre::Error(gyre::Code::invalid_argument, "the action is unknown", "action");
  }
  const Feedback::Request request{message.user(), message.item(),
                                  static_cast<Verb>(message.action())};
  gyre::validate(request);
  co_await cmd(request);
  co_return v1::FeedbackReply();
}

}  // namespace

void add_rpcs(gyre::App& app, const Cmds& cmds) {
  app.rpc(v1::Recommender::Recommend, [cmd = cmds.recommend](const v1::RecommendRequest& message) {
    return list(cmd, message.user(), message.count());
  });
  app.rpc(v1::Recommender::Similar, [cmd = cmds.similar](const v1::SimilarRequest& message) {
    return list(cmd, message.item(), message.count());
  });
  app.rpc(v1::Recommender::Feedback, [cmd = cmds.feedback](const v1::FeedbackRequest& message) {
    return record(cmd, message);
  });
  app.rpc_reflection();
}

}  // namespace recommend
