#include "app/chain_meters.hpp"

#include "app/meters.hpp"

namespace gyre {

void ChainMeters::note(Loop& loop, std::string_view chain, const ChainReport& report,
                       Clock::duration taken, bool has_result) {
  if (!seconds_) {
    seconds_ = metrics::series(loop, meters::chain_seconds, {chain, report.variant});
  }
  seconds_.observe(metrics::in_seconds(taken));
  if (report.degraded) {
    const char* rescue = report.fell_back ? "fallback" : "partial";
    metrics::series(loop, meters::chain_degraded,
                    {chain, report.variant, has_result ? rescue : "none"})
        .add();
  }
  for (std::size_t index = 0; index < report.stages.size(); ++index) {
    const StageReport& stage = report.stages[index];
    if (index == stages_.size() || stages_[index].first != stage.name) {
      stages_.resize(index);
      stages_.emplace_back(stage.name, metrics::series(loop, meters::stage_seconds,
                                                       {chain, report.variant, stage.name}));
    }
    stages_[index].second.observe(stage.microseconds * 1e-6);
    if (stage.outcome != StageOutcome::done) {
      metrics::series(loop, meters::stage_failures,
                      {chain, report.variant, stage.name,
                       stage.outcome == StageOutcome::late ? "late" : "failed"})
          .add();
    }
  }
}

}  // namespace gyre
