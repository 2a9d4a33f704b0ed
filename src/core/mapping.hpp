// Memory from the kernel, whose pages cost nothing until they are touched.
#pragma once

#include <cstddef>
#include <memory>

#include <gyre/core/descriptor.hpp>

namespace gyre {

class Mapping {
 public:
  enum class Access { read, write };

  /// Zeros, of this process alone.
  explicit Mapping(std::size_t size);
  /// Shared with whoever else maps the file.
  Mapping(const Descriptor& file, std::size_t offset, std::size_t size, Access access);

  void* data() const { return memory_.get(); }

 private:
  struct Unmap {
    void operator()(void* memory) const;

    std::size_t size;
  };

  std::unique_ptr<void, Unmap> memory_;
};

}  // namespace gyre
