// NumPy's .npy files, with one or two dimensions.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace recommend {

bool is_npy(const std::string& path);
/// Floats, by row. Throws at a number that is not finite.
std::vector<float> read_npy_floats(const std::string& path, std::size_t& columns);
/// Whole numbers or text.
std::vector<std::string> read_npy_ids(const std::string& path);
void write_npy(const std::string& path, std::span<const float> values, std::size_t columns);

}  // namespace recommend
