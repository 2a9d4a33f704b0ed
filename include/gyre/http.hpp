// Everything in gyre.hpp, and HTTP's own parameter and reply types.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>
