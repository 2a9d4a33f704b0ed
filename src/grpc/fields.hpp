// What gRPC puts in HTTP/2's heads and trailers, by its document PROTOCOL-HTTP2.
#pragma once

#include <gyre/core/buffer.hpp>
#include <gyre/core/time.hpp>
#include <gyre/grpc/metadata.hpp>
#include <gyre/grpc/status.hpp>
#include <gyre/http/response.hpp>

namespace gyre::grpc {

inline constexpr std::string_view grpc_type = "application/grpc";

/// Whether it is gRPC's, with messages of any format.
bool is_grpc_type(std::string_view type);

/// Rounded up. Nothing if it is malformed.
std::optional<Duration> parse_timeout(std::string_view text);
/// Rounded up, and at most 8 digits.
std::string format_timeout(std::chrono::nanoseconds span);

/// As a header. Throws if it is malformed, or its name is one that gRPC or HTTP uses.
http::Header encode_metadatum(std::string_view name, std::string_view value);
/// Those of the header lines that are the application's.
Metadata read_metadata(std::string_view lines);

void write_status(const Status& status, Buffer& lines);
/// Nothing if the lines have none.
std::optional<Status> read_status(std::string_view lines);

}  // namespace gyre::grpc
