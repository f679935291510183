cmake_minimum_required(VERSION 3.26)
project(dppcoreset LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# The build requirement eigency carries Eigen 5. Set EIGEN_INCLUDE_DIR to use another copy.
find_path(EIGEN_INCLUDE_DIR Eigen/Version PATH_SUFFIXES eigency/eigen eigen3 NO_CACHE REQUIRED)

# Eigen fixes its instruction set at compile time, so each one gets a module of its own.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_builds baseline avx2 avx512)
else()
  set(all_builds baseline)
endif()
set(DPPCORESET_BUILDS all CACHE STRING "Instruction sets: all, native (this CPU's best) or a list")
set(builds ${DPPCORESET_BUILDS})
if(builds STREQUAL "all")
  set(builds ${all_builds})
elseif(builds STREQUAL "native")
  include(CheckCXXSourceRuns)
  set(builds baseline)
  foreach(feature avx2 avx512vl)
    check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${feature}\"); }"
                          has_${feature})
    if(has_${feature})
      string(REPLACE vl "" builds ${feature})
    endif()
  endforeach()
endif()
option(DPPCORESET_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(MSVC)
  # Without the macro, std::mutex crashes if another package has loaded an older C++ runtime.
  set(common_flags /W3 /utf-8 /bigobj /D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
else()
  set(common_flags -Wall -Wextra -fno-math-errno)
  set(avx2_flags -march=x86-64-v3)
  set(avx512_flags -march=x86-64-v4)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC reports these inside its own intrinsics headers and Eigen's packet types.
  list(APPEND common_flags -Wno-ignored-attributes -Wno-psabi -Wno-maybe-uninitialized)
  list(APPEND avx512_flags -Wno-uninitialized)
  # Eigen clears and copies a lane by memset and memcpy. GCC would use string instructions, which
  # are slow to start, or narrow stores, which stall the wide loads that follow.
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    list(APPEND avx2_flags -mstringop-strategy=libcall -mmove-max=256 -mstore-max=256)
    list(APPEND avx512_flags -mstringop-strategy=libcall -mmove-max=512 -mstore-max=512)
  endif()
endif()

if(NOT MSVC AND builds MATCHES "avx")
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=x86-64-v3 knows_x86_levels)
  if(NOT knows_x86_levels)
    message(FATAL_ERROR "dppcoreset needs GCC 11, Clang 12 or later, but ${CMAKE_CXX_COMPILER} is "
                        "version ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer compiler.")
  endif()
endif()

pybind11_add_module(_core_cpu NO_EXTRAS cpp/bindings/cpu.cpp)
target_compile_options(_core_cpu PRIVATE ${common_flags})
install(TARGETS _core_cpu LIBRARY DESTINATION dppcoreset/_native)

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpp/bindings/[^/]*$")
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER bindings EXCLUDE REGEX "/cpu.cpp$")

# Most of the build goes on Eigen's and pybind11's templates, so files that need the same ones are
# compiled as one unit. An edit rebuilds only its own unit. Files of a unit share their anonymous
# namespace. A later call overrides an earlier one, and a file in no unit is compiled alone.
function(compile_together unit)
  file(GLOB members ${ARGN})
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${unit})
endfunction()
compile_together(bindings cpp/bindings/*.cpp)
compile_together(loops cpp/runtime/*.cpp cpp/features/*.cpp cpp/passes/*.cpp cpp/dpp/*.cpp
                 cpp/tree/*.cpp cpp/balance/*.cpp cpp/scores/*.cpp cpp/select/*.cpp)
compile_together(factors cpp/linalg/*.cpp cpp/features/vandermonde.cpp)

# Double-double relies on the rounding of each operation. A file with options stays out of its unit.
if(NOT MSVC)
  set_source_files_properties(cpp/features/polynomial.cpp
                              PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
endif()
foreach(build IN LISTS builds)
  # The loops do not see Python, so a compiler cache can share them among its versions.
  set(loops loops_${build})
  add_library(${loops} OBJECT ${sources})
  target_include_directories(${loops} PUBLIC cpp)
  target_include_directories(${loops} SYSTEM PUBLIC ${EIGEN_INCLUDE_DIR})
  target_compile_definitions(${loops} PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_USE_AVX512_GEMM_KERNELS=0)
  target_compile_options(${loops} PUBLIC ${common_flags} ${${build}_flags})
  target_link_libraries(${loops} PUBLIC Threads::Threads)
  if(DPPCORESET_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${loops} PUBLIC ${sanitizers} -O1 -g1 -UNDEBUG)
    target_link_options(${loops} PUBLIC ${sanitizers})
  endif()

  set(module _core_${build})
  pybind11_add_module(${module} NO_EXTRAS ${bindings})
  target_compile_definitions(${module} PRIVATE DPPCORESET_MODULE=${module})
  target_link_libraries(${module} PRIVATE ${loops})
  set_target_properties(${loops} ${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                                      POSITION_INDEPENDENT_CODE ON)
  install(TARGETS ${module} LIBRARY DESTINATION dppcoreset/_native)
endforeach()
