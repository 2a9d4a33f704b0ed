// Something of a worker's, such as a pool of connections, that holds none of a module's code. It
// lasts across swaps for as long as its settings stay the same.
#pragma once

namespace gyre {

class Resource {
 public:
  virtual ~Resource() = default;

  /// Among how many workers the node's limits are shared from now on.
  virtual void share_among(unsigned /*worker_count*/) {}
};

}  // namespace gyre
