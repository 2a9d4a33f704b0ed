// Durable queues on NATS JetStream.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/nats/consumer.hpp>
#include <gyre/nats/queue.hpp>
