// Ways for Steps to wait for one another, for callbacks and for other threads.
#pragma once

#include <gyre/core/channel.hpp>
#include <gyre/core/combine.hpp>
#include <gyre/core/emitter.hpp>
#include <gyre/core/interval.hpp>
#include <gyre/core/loop_handle.hpp>
#include <gyre/core/promise.hpp>
#include <gyre/core/semaphore.hpp>
