// The fixture for tests of one real node.
#pragma once

#include "support/real_node.hpp"

namespace gyre::testing {

class NodeTest : public ::testing::Test, protected RealNode {
 protected:
  void TearDown() override { finish(); }
};

}  // namespace gyre::testing
