// JSON Web Tokens: the handle, its settings and the guard.
#pragma once

#include <gyre/http/jwt.hpp>
#include <gyre/http/jwt_guard.hpp>
#include <gyre/http/jwt_options.hpp>
