// Work that would hold up the loop: heavy computation, blocking calls, files and child processes.
#pragma once

#include <gyre/core/file.hpp>
#include <gyre/core/file_system.hpp>
#include <gyre/core/offload.hpp>
#include <gyre/core/process.hpp>
