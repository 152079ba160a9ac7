file(GLOB sources CONFIGURE_DEPENDS host/*.cpp isa/*.cpp machine/*.cpp)
add_library(gfxsim_library STATIC ${sources})
target_link_libraries(gfxsim_library PUBLIC ptx2hsaco_base)
set_target_properties(gfxsim_library PROPERTIES POSITION_INDEPENDENT_CODE ON)
# The host computes the device's floats, so it must fuse nothing. AVX2 does eight lanes at a time.
target_compile_options(gfxsim_library PRIVATE
  -ffp-contract=off -fno-math-errno -march=x86-64-v3 -Wno-pass-failed)

add_executable(gfxsim main.cpp job.cpp)
target_link_libraries(gfxsim PRIVATE gfxsim_library)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0) # CLI11 is slow to optimise
