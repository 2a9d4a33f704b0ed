#include "app/parked_call.hpp"

namespace gyre {

class ParkedCalls::Parked final : public HeldCall, public Link<Parked> {
 public:
  Parked(const Call& call, std::size_t& bytes)
      : type_(call.type),
        method_(call.method),
        key_(call.key),
        arguments_(call.arguments),
        chain_(call.chain),
        once_(call.once),
        mode_(call.mode),
        slot_(call.slot),
        cause_(call.cause),
        bytes_(bytes) {
    bytes_ += size();
  }
  ~Parked() override { bytes_ -= size(); }

  void resubmit() {
    retry({type_, method_, key_, arguments_, chain_, once_, mode_, slot_, cause_.view()});
  }

 private:
  std::size_t size() const {
    return sizeof(Parked) + key_.size() + arguments_.size() + chain_.size();
  }

  bool on_abandoned() override {
    delete this;
    return true;
  }

  std::string type_;
  std::string method_;
  std::string key_;
  std::string arguments_;
  std::string chain_;
  std::string once_;
  CallMode mode_;
  Slot slot_;
  KeptCause cause_;
  std::size_t& bytes_;
};

ParkedCalls::~ParkedCalls() {
  while (Parked* call = calls_.pop_front()) {
    delete call;
  }
}

HeldCall* ParkedCalls::park(const Call& call, Outcome& failure) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  if (bytes_ >= most_bytes) {
    failure =
        Outcome::failure(Code::overloaded, "256 MiB of calls are waiting for Sessions to move");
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
