#include "grpc/fields.hpp"
#include "grpc/framing.hpp"
#include "grpc/wire.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

std::string transcribe(const Pieces& pieces) {
  grpc::MessageReader reader(200, "gzip");
  std::string transcript;
  Buffer input;
  try {
    for (const auto& piece : pieces) {
      input.append(piece);
      for (std::string message; reader.has_message(input, false);) {
        reader.take(input, grpc::wire::incoming(message));
        require(message.size() <= 200, "a message is within the limit");
        transcript += message + ";";
      }
    }
  } catch (const grpc::Failure& failure) {
    transcript += failure.message();
  }
  return transcript;
}

void try_fields(std::string value) {
  std::erase_if(value, [](char byte) { return byte == '\r' || byte == '\n'; });
  require(grpc::parse_timeout(value).value_or(Duration(0)) >= Duration(0), "time is not negative");
  const std::string lines = "grpc-status: 2\r\ngrpc-message: " + value +
                            "\r\ngrpc-status-details-bin: " + value + "\r\na-bin: " + value +
                            "\r\n";
  grpc::read_metadata(lines);
  Buffer again;
  grpc::write_status(*grpc::read_status(lines), again);
  require(grpc::read_status(again.view())->code == grpc::StatusCode::unknown, "the code is kept");
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  try_fields(input.ConsumeRandomLengthString(100));
  require_any_split(input, transcribe);
}

}  // namespace gyre::fuzz
