#include "app/parked_call.hpp"

#include "app/kept_call.hpp"

namespace gyre {

class ParkedCalls::Parked final : public HeldCall, public Link<Parked> {
 public:
  Parked(const Call& call, std::size_t& bytes) : call_(call), bytes_(bytes) {
    bytes_ += call_.size();
  }
  ~Parked() override { bytes_ -= call_.size(); }

  void resubmit() { retry(call_.view()); }

 private:
  bool on_abandoned() override {
    delete this;
    return true;
  }

  KeptCall call_;
  std::size_t& bytes_;
};

ParkedCalls::~ParkedCalls() {
  while (Parked* call = calls_.pop_front()) {
    delete call;
  }
}

bool ParkedCalls::has_room(std::size_t bytes, Outcome& failure) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  if (bytes >= most_bytes) {
    failure =
        Outcome::failure(Code::overloaded, "256 MiB of calls are waiting for Sessions to move");
  }
  return bytes < most_bytes;
}

HeldCall* ParkedCalls::park(const Call& call, Outcome& failure) {
  if (!has_room(bytes_, failure)) {
    return nullptr;
  }
  auto* parked = new Parked(call, bytes_);
  calls_.push_back(*parked);
  return parked;
}

void ParkedCalls::retry_all() {
  List<Parked> batch;
  batch.splice(calls_);
  while (Parked* call = batch.pop_front()) {
    call->resubmit();
    delete call;
  }
}

}  // namespace gyre
