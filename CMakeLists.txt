cmake_minimum_required(VERSION 3.26)
project(mixlet LANGUAGES CXX)

option(MIXLET_PYTHON "Build the Python extension modules" ON)
option(MIXLET_TESTS "Build the core's own tests, which need no Python" OFF)
option(MIXLET_STRICT "Treat compiler warnings as errors" OFF)
set(MIXLET_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Hidden symbols keep the builds for different instruction sets apart within one process.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The compiler is asked, since it knows the target of a cross-build. On Windows, MSVC has no test of
# the CPU here, and MinGW does not align the stack for AVX.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #if !defined(__x86_64__) || defined(_WIN32) || defined(__CYGWIN__)
  #error
  #endif
  int main() {}]] MIXLET_TARGET_HAS_AVX_BUILDS)
if(MIXLET_TARGET_HAS_AVX_BUILDS)
  set(all_isas baseline avx2 avx512)
else()
  set(all_isas baseline)
endif()
set(MIXLET_ISAS "${all_isas}" CACHE STRING "The instruction sets to build the core for")
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw)

find_package(Threads REQUIRED)
include_directories(cpp)
include_directories(SYSTEM cpp/third_party/eigen)
link_libraries(Threads::Threads)
# Otherwise Eigen's square root is approximate under AVX-512, and exact everywhere else.
add_compile_definitions(EIGEN_FAST_MATH=0)
if(MSVC)
  add_compile_options(/bigobj /Zc:preprocessor)
else()
  # Nothing reads errno or the exception flags, and loops with comparisons vectorise without them.
  add_compile_options(-fno-math-errno -fno-trapping-math)
endif()
if(MIXLET_STRICT)
  # Eigen passes SIMD types as template arguments, by design.
  add_compile_options(-Wall -Wextra -Wpedantic -Werror -Wno-ignored-attributes)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # version 12 warns about its own AVX-512 headers
    list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()

if(MIXLET_SANITIZE)
  add_compile_options(-fsanitize=${MIXLET_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_compile_definitions(MIXLET_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${MIXLET_SANITIZE})
endif()

file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/network/*.cpp cpp/losses/*.cpp cpp/solvers/*.cpp cpp/mixture/*.cpp cpp/runtime/*.cpp)
foreach(isa IN LISTS MIXLET_ISAS)
  add_library(core_${isa} OBJECT ${core_sources})
  target_compile_options(core_${isa} PUBLIC ${${isa}_flags})
  target_compile_definitions(core_${isa} PRIVATE
                             MIXLET_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  target_precompile_headers(core_${isa} PRIVATE <Eigen/Core>)
endforeach()

if(MIXLET_PYTHON)
  find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3.1 CONFIG REQUIRED)

  add_library(bindings OBJECT cpp/bindings/network.cpp cpp/bindings/solvers.cpp
              cpp/bindings/mixture.cpp cpp/bindings/factors.cpp)
  target_link_libraries(bindings PRIVATE pybind11::module)

  foreach(isa IN LISTS MIXLET_ISAS)
    pybind11_add_module(_core_${isa} NO_EXTRAS cpp/bindings/module.cpp)
    target_compile_definitions(_core_${isa} PRIVATE MIXLET_MODULE=_core_${isa})
    target_link_libraries(_core_${isa} PRIVATE bindings core_${isa})
    install(TARGETS _core_${isa} DESTINATION mixlet)
  endforeach()

  pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu_module.cpp cpp/runtime/cpu.cpp)
  install(TARGETS _cpu DESTINATION mixlet)
endif()

if(MIXLET_TESTS)
  list(GET MIXLET_ISAS 0 isa)
  add_executable(core_test tests/cpp/core_test.cpp)
  target_link_libraries(core_test PRIVATE core_${isa})
endif()
