# Builds saxpy.hsaco from PTX, and scale.hsaco from CUDA through nvcc or clang++.
cmake_minimum_required(VERSION 3.21)
project(kernels LANGUAGES NONE)

find_package(ptx2hsaco REQUIRED)
set(PTX2HSACO_ARCHITECTURES gfx90a gfx942 gfx1100 CACHE STRING "The AMD GPUs to compile for")
set(CUDA_OPTIONS "" CACHE STRING "More flags for the CUDA compiler")

ptx2hsaco_add_code_objects(kernels
  SOURCES ../saxpy.ptx scale.cu
  OPTIONS -maxntid=256
  CUDA_OPTIONS ${CUDA_OPTIONS})
