#include "http/multipart_decoder.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

std::string transcribe(const Pieces& pieces) {
  using Kind = http::MultipartEvent::Kind;
  std::string transcript;
  decode_pieces(http::MultipartDecoder("multipart/form-data; boundary=b"), pieces,
                [&](const http::MultipartEvent& event, std::string_view /*used*/) {
                  if (event.kind == Kind::part) {
                    const std::string filename = event.part.filename.value_or("(none)");
                    require(!filename.contains('/') && !filename.contains('\0') && filename != "..",
                            "a filename stays in its folder");
                    transcript += "<" + event.part.name + filename + event.part.content_type + ">";
                  } else if (event.kind == Kind::data) {
                    require(!event.bytes.empty(), "data is never empty");
                    require(!event.bytes.contains("\r\n--b"), "data holds no boundary");
                  } else {
                    transcript += "<over>";
                  }
                  transcript += event.bytes;
                  return true;
                });
  return transcript;
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  require_any_split(input, transcribe);
}

}  // namespace gyre::fuzz
