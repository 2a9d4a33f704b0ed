// Everything in gyre.hpp, and HTTP's own parameters, replies, groups and guards.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/http/body_stream.hpp>
#include <gyre/http/compression.hpp>
#include <gyre/http/cookie.hpp>
#include <gyre/http/cors.hpp>
#include <gyre/http/files.hpp>
#include <gyre/http/group.hpp>
#include <gyre/http/multipart.hpp>
#include <gyre/http/openapi.hpp>
#include <gyre/http/rate_limit.hpp>
#include <gyre/http/reply_headers.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/request_id.hpp>
#include <gyre/http/response.hpp>
