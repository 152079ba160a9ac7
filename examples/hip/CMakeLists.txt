# A host program with a fat code object inside. It needs HIP's headers and library, but no HIP
# compiler.
cmake_minimum_required(VERSION 3.21)
project(saxpy LANGUAGES C)

find_package(ptx2hsaco REQUIRED)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /opt/rocm/include REQUIRED)
find_library(HIP_LIBRARY amdhip64 PATHS /opt/rocm/lib REQUIRED)

set(PTX2HSACO_ARCHITECTURES gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201
    CACHE STRING "The AMD GPUs to compile for")
ptx2hsaco_add_code_objects(kernels SOURCES ../saxpy.ptx EMBED)

add_executable(saxpy saxpy.c)
target_compile_definitions(saxpy PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(saxpy SYSTEM PRIVATE "${HIP_INCLUDE_DIR}")
target_link_libraries(saxpy PRIVATE kernels "${HIP_LIBRARY}")
