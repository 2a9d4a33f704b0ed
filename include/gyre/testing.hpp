// Tests a module without running a service.
#pragma once

#include <gyre/testing/test_app.hpp>
