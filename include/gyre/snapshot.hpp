// Everything in gyre.hpp, and Snapshots: reading them in a module, and writing them in a tool.
#pragma once

#include <gyre/app/snapshot.hpp>
#include <gyre/app/snapshot_writer.hpp>
#include <gyre/gyre.hpp>
