// The stages of examples/recommend behind grpc++, with a completion queue for each thread. It has
// no budgets and keeps no recent actions, so it does a little less than the example.
//
//   recommender ADDRESS MODEL REDIS_PORT THREADS

#include <grpcpp/grpcpp.h>

#include <iostream>
#include <thread>

#include "engine/ranking.hpp"
#include "engine/recall.hpp"
#include "engine/reply.hpp"
#include "recommend.grpc.pb.h"
#include "recommender/feature_cache.hpp"
#include "wire/socket.hpp"

namespace bench {
namespace {

using namespace recommend;

constexpr int calls_in_stock = 512;
constexpr std::size_t result_count = 10;

struct Engine {
  const gyre::snapshot::File file;
  const Model model{file};
  FeatureReader::Shards shards{};
  v1::Recommender::AsyncService service{};
};

Recommendations answer(const Engine& engine, FeatureReader& features, const std::string& user) {
  const Model& model = engine.model;
  Recommendations reply{.model = engine.file.id(), .variant = "default"};
  reply.stages.reserve(16);
  auto last = FeatureReader::Clock::now();
  const auto stage = [&](const char* name, const auto& work) {
    work();
    const auto start = std::exchange(last, FeatureReader::Clock::now());
    reply.stages.emplace_back(name, gyre::StageOutcome::done,
                              (last - start) / std::chrono::microseconds(1));
  };
  SharedTaste taste;
  std::vector<Slate> found(4);
  Slate slate;
  stage("taste", [&] { taste = taste_of_user(model, user); });
  stage("factors", [&] { found[0] = recall_by_factors(model, taste, from_factors); });
  stage("neighbours", [&] { found[1] = recall_neighbours(model, taste, from_neighbours); });
  stage("genres", [&] { found[2] = recall_by_genre(model, taste, from_genres); });
  stage("popular", [&] { found[3] = recall_popular(model, taste, from_popular); });
  stage("merge", [&] { slate = merge(found); });
  stage("unseen", [&] { drop_seen(slate); });
  stage("features", [&] { features.fill(slate); });
  stage("rank", [&] { rank(model, {}, slate); });
  stage("diversify", [&] { diversify(model, result_count, usual_penalty, slate); });
  reply.items = describe(model, slate, result_count);
  reply.ranker = std::move(slate.ranker);
  return reply;
}

struct Call {
  Call(Engine& engine, grpc::ServerCompletionQueue* queue) {
    engine.service.RequestRecommend(&context, &request, &writer, queue, queue, this);
  }

  grpc::ServerContext context;
  v1::RecommendRequest request;
  grpc::ServerAsyncResponseWriter<v1::Recommendations> writer{&context};
  bool has_answered = false;
};

void work(Engine& engine, grpc::ServerCompletionQueue* queue, int redis_port) {
  FeatureReader features(engine.model, engine.shards, redis_port);
  for (int count = 0; count < calls_in_stock; ++count) {
    new Call(engine, queue);
  }
  v1::Recommendations message;
  void* tag = nullptr;
  for (bool is_well = false; queue->Next(&tag, &is_well);) {
    auto* call = static_cast<Call*>(tag);
    if (std::exchange(call->has_answered, true)) {
      delete call;
      new Call(engine, queue);
    } else {
      message.Clear();
      fill_message(answer(engine, features, call->request.user()), message);
      call->writer.Finish(message, grpc::Status::OK, call);
    }
  }
}

void serve(const std::vector<std::string>& words) {
  const LoopbackAddress checked(words.at(1));
  Engine engine{gyre::snapshot::File(words.at(2))};
  grpc::ServerBuilder builder;
  builder.AddListeningPort(words[1], grpc::InsecureServerCredentials())
      .RegisterService(&engine.service);
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(std::stoul(words.at(4)));
  std::ranges::generate(queues, [&] { return builder.AddCompletionQueue(); });
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  std::vector<std::jthread> threads;
  threads.reserve(queues.size());
  for (const auto& queue : queues) {
    threads.emplace_back(work, std::ref(engine), queue.get(), std::stoi(words[3]));
  }
  server->Wait();
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    bench::serve({arguments, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << "recommender: " << error.what() << '\n';
    return 1;
  }
}
