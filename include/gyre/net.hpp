// Sockets, pipelines, TLS and pools, for a module or for a program with its own `main`.
#pragma once

#include <gyre/app/protocols.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/signals.hpp>
#include <gyre/gyre.hpp>
#include <gyre/net/command_client.hpp>
#include <gyre/net/connect.hpp>
#include <gyre/net/dns.hpp>
#include <gyre/net/listener.hpp>
#include <gyre/net/pipe.hpp>
#include <gyre/net/pool.hpp>
#include <gyre/net/stage_tester.hpp>
#include <gyre/net/stages.hpp>
#include <gyre/net/udp.hpp>
