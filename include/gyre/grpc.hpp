// Everything in http.hpp, and gRPC's server and client. A generated NAME.gyre.hpp includes it.
#pragma once

#include <gyre/grpc/client.hpp>
#include <gyre/grpc/server.hpp>
#include <gyre/http.hpp>
