// Ownership of an object whose type compiled code does not know.
#pragma once

#include <utility>

namespace gyre {

class Erased {
 public:
  Erased() = default;

  /// Takes an object that was made with `new`.
  template <class T>
  explicit Erased(T* object)
      : object_(static_cast<void*>(object)),
        destroy_([](void* owned) { delete static_cast<T*>(owned); }) {}

  Erased(Erased&& other) noexcept
      : object_(std::exchange(other.object_, nullptr)), destroy_(other.destroy_) {}
  Erased& operator=(Erased other) noexcept {
    std::swap(object_, other.object_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Erased() {
    if (object_ != nullptr) {
      destroy_(object_);
    }
  }

  void* get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  void* object_ = nullptr;
  void (*destroy_)(void*) = nullptr;
};

}  // namespace gyre
