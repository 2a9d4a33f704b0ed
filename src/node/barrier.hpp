// Lets each worker wait until all have reached a stage of stopping. It is a pipe: everyone holds
// the writing end until they arrive, and the reading end hangs up when the last lets go. So a
// worker that dies arrives too, and the barrier works as well without a master.
#pragma once

#include <gyre/core/descriptor.hpp>

namespace gyre::node {

struct Barrier {
  static Barrier create();

  void arrive() { ticket.reset(); }
  bool have_all_arrived() const;

  Descriptor ticket;
  Descriptor signal;
};

}  // namespace gyre::node
