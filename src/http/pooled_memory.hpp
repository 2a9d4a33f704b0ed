// nghttp2 allocates several small blocks for each request. This gives it the thread's pool.
#pragma once

#include <nghttp2/nghttp2.h>

namespace gyre::http {

nghttp2_mem* pooled_memory();

}  // namespace gyre::http
