// Eigen's view of a flat vector that somebody else owns.
#pragma once

#include <Eigen/Core>
#include <span>
#include <type_traits>

namespace mixlet {

template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <class T>
auto as_vector(std::span<T> values) {
  using Plain = Vector<std::remove_const_t<T>>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(values.data(),
                                                                                std::ssize(values));
}

template <class T>
std::span<T> as_span(Vector<T>& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

}  // namespace mixlet
