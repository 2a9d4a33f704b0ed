// A module's own metrics, and its own spans.
#pragma once

#include <gyre/app/metrics.hpp>
#include <gyre/observe/span.hpp>
