// Editions 1 and 2 have different messages of the same names. Edition 3 has those of 1, and serves
// another of their services.

#include "ledger.gyre.hpp"

namespace {

using google::protobuf::Empty;

books::Entry read_entry() {
  books::Entry entry;
  entry.set_edition("edition " + std::to_string(EDITION));
  entry.mutable_attachment()->PackFrom(Empty());
#if EDITION == 2
  entry.set_added("a new field");
#endif
  return entry;
}

}  // namespace

void gyre_module(gyre::App& app) {
#if EDITION == 3
  app.rpc(books::Archive::Read, read_entry);
#else
  app.rpc(books::Ledger::Read, read_entry);
  app.rpc(books::Ledger::Follow,
          [](gyre::grpc::Reader<Empty> in, gyre::grpc::Writer<books::Entry> out) -> gyre::Step<> {
            while (co_await in.read()) {
              co_await out.write(read_entry());
            }
          });
  app.rpc_reflection();
#endif
}
