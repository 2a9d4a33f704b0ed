// Everything in gyre.hpp, and the Redis client. To answer redis-cli, see <gyre/redis/stages.hpp>.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/redis/client.hpp>
#include <gyre/redis/redis.hpp>
