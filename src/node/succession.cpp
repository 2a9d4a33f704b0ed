#include "node/succession.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include <gyre/core/error.hpp>

#include "node/memory_file.hpp"

namespace gyre::node {
namespace {

void set_flags(const Succession& succession, int flags) {
  const Succession::OfCrew& crew = succession.crew;
  std::vector<int> all{succession.folder, succession.client, succession.admin, crew.drained[0],
                       crew.drained[1],   crew.closed[0],    crew.closed[1]};
  for (const Dispatcher::Saved::Port& port : crew.dispatcher.ports) {
    all.push_back(port.socket);
  }
  for (const Dispatcher::Saved::Waiting& waiting : crew.dispatcher.waiting) {
    all.insert(all.end(), {waiting.socket, waiting.unread});
  }
  for (const Child::Saved& child : crew.children) {
    all.insert(all.end(), {child.channel, child.vitals});
  }
  if (succession.cluster) {
    all.push_back(succession.cluster->socket);
  }
  for (const int descriptor : all) {
    fcntl(descriptor, F_SETFD, flags);
  }
}

}  // namespace

void Succession::execute(const std::string& program) const {
  const Descriptor file = write_value(*this);
  fcntl(file.number(), F_SETFD, 0);
  set_flags(*this, 0);
  log::flush(std::chrono::milliseconds(200));
  execl(program.c_str(), "gyre", "resume", std::to_string(file.number()).c_str(), nullptr);
  const int error_number = errno;
  set_flags(*this, FD_CLOEXEC);
  throw system_failure("cannot run " + program, error_number);
}

Succession Succession::read(const Descriptor& file) {
  auto succession = read_value<Succession>(file);
  set_flags(succession, FD_CLOEXEC);
  return succession;
}

}  // namespace gyre::node
