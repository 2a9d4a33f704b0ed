// Swaps the modules and settings of the running workers.
//
// A throwaway process loads the new version first, then every worker prepares it beside the old
// one, and then the master records it, which is the commit: from there on each worker gets to it,
// by an order or by being replaced. A failure before that leaves the old version serving,
// untouched.
#pragma once

#include "node/crew.hpp"

namespace gyre::node {

/// What to tell the operator.
using Lines = std::vector<std::string>;

class Swapper {
 public:
  Swapper(Crew& crew, ShapeHistory history) : crew_(crew), history_(std::move(history)) {}

  /// For the first release, or for one that an upgrade has brought.
  void note(const Manifest& manifest) { history_.record(manifest); }
  const ShapeHistory& history() const { return history_; }

  /// Reads the files again. `given.overrides` add to those that the service has. Each of these
  /// three throws one line, with nothing changed.
  Step<Lines> reload(Source given);
  Step<Lines> roll_back();
  /// The part of a reload before the workers are involved, with `program` as the trial.
  Step<Release> make_release(Source given, std::string program, Lines& changes);

  /// Swaps in the running modules and settings again, under these live settings.
  Step<Lines> swap_live(std::vector<reflect::Override> live);
  /// Throws if that would be refused.
  Step<> try_live(std::vector<reflect::Override> live);
  /// Throws to refuse a version that the other nodes could not work with.
  std::function<void(const Manifest&)> check_with_others = [](const Manifest& /*next*/) {};

  /// Whether a crash now would be the last reload's doing.
  bool is_on_probation() const { return previous_ && crew_.loop().now() < probation_end_; }
  /// As `roll_back`, but it leaves nothing to go forward to.
  Step<Lines> roll_back_after_crash();

 private:
  Release copy_of(const Release& original, std::vector<reflect::Override> live);
  Step<Release> make_live_release(std::vector<reflect::Override> live);
  /// Fills in its manifest.
  Step<> try_out(Release& next, std::string program);
  Release copy_of_previous();
  Step<Lines> swap_to(Release next, Lines changes);
  Lines describe_changes(const Release& next) const;
  unsigned next_number() {
    return last_number_ = std::max(last_number_, crew_.release().number) + 1;
  }

  Crew& crew_;
  ShapeHistory history_;
  std::optional<Release> previous_;
  unsigned last_number_ = 0;
  TimePoint probation_end_;
};

}  // namespace gyre::node
