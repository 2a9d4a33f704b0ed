// A Transfer on an HTTP/2 stream, which is reset if the transfer is dropped before its end.
#pragma once

#include "http/transfer.hpp"

namespace gyre::http {

class StreamTransfer final : public Transfer, private Http2Stream::Observer {
 public:
  StreamTransfer(const ClientOptions& options, std::shared_ptr<Origin> origin, const Errand& errand)
      : Transfer(options, std::move(origin), errand) {}

  Step<> begin(const Errand& errand, ClientHead& head) override;

 private:
  std::size_t take_wire(std::string& out) override;
  Step<> await_body() override;
  void on_news() override {
    has_news_ = true;
    waiters_.wake_all();
  }

  void open(const Errand& errand);
  Step<> upload(const ClientRequest& request);
  Step<> await_news();

  Http2Stream::Handle stream_;
  WaitQueue waiters_;
  bool has_news_ = false;
};

}  // namespace gyre::http
