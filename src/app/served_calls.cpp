#include "app/served_calls.hpp"

#include <charconv>

#include "app/cmd_run.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"

namespace gyre {

class ServedCalls::Served final : public HeldCall,
                                  public Link<Served>,
                                  public pool::Allocated,
                                  private Context {
 public:
  Served(const Cmd& cmd, const Call& call)
      : Context(cmd.version->runtime().loop()),
        cause_(call.cause),
        chain_(call.chain),
        step_(run_service(cmd, Buffer(call.arguments))) {
    const TraceContext parent = cause_.view().trace;
    run_.begin(cmd, (parent.id_high | parent.id_low) != 0 ? &parent : nullptr);
    inherited().call_chain = chain_;
    cmd.version->engage(engagement_);
    Duration::rep time_left = forever.count();
    std::from_chars(call.method.begin(), call.method.end(), time_left);
    set_deadline(later(loop().now(), Duration(time_left)));
    start(step_.frame());
  }

 private:
  void on_finished() override {
    if (const std::exception_ptr failure = step_.frame().error) {
      const Error error = to_error(failure);
      run_.count_failure(error);
      report(Outcome::failure(error));
    } else {
      report({.payload = step_.take_result()});
    }
    delete this;
  }

  bool on_abandoned() override {
    cancel(Code::cancelled);
    return false;
  }

  KeptCause cause_;
  std::string chain_;
  CmdRun run_{inherited().activity};
  Engagement engagement_{*this};
  Step<Buffer> step_;
};

ServedCalls::~ServedCalls() {
  while (Served* call = running_.pop_front()) {
    delete call;
  }
}

HeldCall& ServedCalls::begin(const Cmd& cmd, const Call& call) {
  auto* served = new Served(cmd, call);
  running_.push_back(*served);
  return *served;
}

}  // namespace gyre
