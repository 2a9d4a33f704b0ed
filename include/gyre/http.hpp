// Everything in gyre.hpp, and HTTP's own parameters, replies, groups and guards.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/http/cors.hpp>
#include <gyre/http/group.hpp>
#include <gyre/http/openapi.hpp>
#include <gyre/http/rate_limit.hpp>
#include <gyre/http/reply_headers.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/request_id.hpp>
#include <gyre/http/response.hpp>
