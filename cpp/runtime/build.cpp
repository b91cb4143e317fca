#include "runtime/build.hpp"

#include "runtime/math/pack.hpp"

namespace mixlet {

std::map<std::string, std::string> describe_build() {
#ifdef MIXLET_SANITIZED
  constexpr auto sanitized = "yes";
#else
  constexpr auto sanitized = "no";
#endif
  return {
      {"sanitized", sanitized},
      {"compiler", MIXLET_COMPILER},
      {"eigen", std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION) +
                    "." + std::to_string(EIGEN_PATCH_VERSION)},
      {"vector_bits", std::to_string(64 * Pack<double>::size)}};
}

}  // namespace mixlet
