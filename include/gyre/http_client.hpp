// The HTTP client, as a handle or for a program with its own `main`.
#pragma once

#include <gyre/http/client.hpp>
#include <gyre/http/client_options.hpp>
