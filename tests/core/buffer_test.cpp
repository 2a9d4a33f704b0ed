#include <gtest/gtest.h>

#include <random>
#include <string>

#include <gyre/core/buffer.hpp>

namespace gyre {
namespace {

TEST(Buffer, BehavesLikeAStringUnderRandomUse) {
  std::mt19937 random(1);
  Buffer buffer;
  std::string model;
  for (int step = 0; step < 3000; ++step) {
    const std::size_t size = random() % (step % 100 == 0 ? 300'000 : 700);
    if (random() % 2 == 0) {
      const std::string piece(size, static_cast<char>(step));
      buffer.append(piece);
      model += piece;
    } else if (random() % 8 == 0) {
      buffer.truncate(size);
      model.resize(std::min(size, model.size()));
    } else {
      buffer.consume(size);
      model.erase(0, size);
    }
    ASSERT_EQ(buffer.view(), model);
  }
}

TEST(Buffer, OwnsNoMemoryOnceItsLastByteIsConsumed) {
  Buffer buffer("abc");
  buffer.consume(3);
  EXPECT_EQ(buffer.data(), nullptr);
}

TEST(Buffer, MovesItsBytesRarelyWhenUsedAsAQueue) {
  for (const std::size_t held : {1000, 65'000, 131'000, 1'048'000}) {
    Buffer buffer{std::string(held, 'x')};
    std::size_t bytes_moved = 0;
    for (std::size_t passed = 0; passed < 4'000'000; passed += 100) {
      const char* before = buffer.data();
      buffer.append(std::string(100, 'y'));
      bytes_moved += buffer.data() != before ? held : 0;
      buffer.consume(100);
    }
    EXPECT_LT(bytes_moved, 5 * 4'000'000U) << held;
  }
}

}  // namespace
}  // namespace gyre
