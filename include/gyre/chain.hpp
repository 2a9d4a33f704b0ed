// Everything in gyre.hpp, and Chains.
#pragma once

#include <gyre/app/chain.hpp>
#include <gyre/gyre.hpp>
