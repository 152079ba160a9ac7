set(six_targets gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201)
file(GLOB all_families CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/suites" suites/*)

# Adds the test conformance/CONFIGURATION/FAMILY for each family. With SEEDS, each code object also
# runs under those orders of waves and blocks.
function(add_conformance configuration)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_WAIVERS" "TARGETS" "FAMILIES;FLAGS;SEEDS")
  list(JOIN arg_FLAGS " " flags)
  set(options
    "--compiler='${compiler}' --keep-going --verify -j1 ${flags} --offload-arch={arch} {ptx} -o {output}"
    "--executor='${simulator}' --arch {arch}")
  foreach(seed IN LISTS arg_SEEDS)
    list(APPEND options "--executor='${simulator}' --arch {arch} --seed ${seed}")
  endforeach()
  if(NOT arg_NO_WAIVERS)
    list(APPEND options --waivers=waivers.tsv)
  endif()
  if(NOT arg_TARGETS)
    set(arg_TARGETS ${six_targets})
  endif()
  foreach(family IN LISTS arg_FAMILIES)
    set(name conformance/${configuration}/${family})
    add_test(NAME ${name}
      COMMAND Python3::Interpreter check.py suites/${family} --arch ${arg_TARGETS} -j1 ${options}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
  endforeach()
endfunction()

set(concurrent warp sync)
set(others ${all_families})
list(REMOVE_ITEM others ${concurrent} litmus miscompiled overflow large_tiles)

add_conformance(default FAMILIES ${others})
add_conformance(default FAMILIES ${concurrent} SEEDS 1 2 3)
# To keep CI within its hour, the families take turns at the two halves of the targets.
set(halves gfx90a,gfx950,gfx1100 gfx942,gfx1030,gfx1201)
foreach(family IN LISTS others)
  list(REVERSE halves)
  list(GET halves 0 half)
  add_conformance(O0 FAMILIES ${family} TARGETS ${half} FLAGS -O0)
endforeach()
add_conformance(O0 FAMILIES ${concurrent} FLAGS -O0 SEEDS 4)
add_conformance(default FAMILIES litmus SEEDS 1 2)
add_conformance(O0 FAMILIES litmus TARGETS gfx942,gfx1100,gfx1201 FLAGS -O0 SEEDS 3)
add_conformance(default FAMILIES miscompiled SEEDS 1 2 3 4 5 6 7 NO_WAIVERS)
foreach(level O0 O1 O2)
  add_conformance(${level} FAMILIES miscompiled FLAGS -${level} SEEDS 1 2 3 4 5 6 7 NO_WAIVERS)
endforeach()
add_conformance(wave64 FAMILIES ${concurrent} TARGETS gfx1100 FLAGS --wavefront-size=64 SEEDS 1 2)
add_conformance(wave64_O0 FAMILIES ${concurrent} TARGETS gfx1100 FLAGS --wavefront-size=64 -O0)
add_conformance(progress FAMILIES programs control warp FLAGS --independent-progress=on)
# With so few registers, some schedulers keep their variables in memory.
add_conformance(crowded FAMILIES programs TARGETS gfx90a,gfx1100
  FLAGS --independent-progress=on -maxrregcount=24)
set(plain_matrices --disable=shadow-layout,direct-matrix-loads,tile-pairing,packed-accumulators,fp8-occupancy,native-fp8)
add_conformance(matrix_plain FAMILIES tensor tiles FLAGS ${plain_matrices}
  TARGETS gfx90a,gfx942,gfx950,gfx1100,gfx1201) # on gfx1030 these change nothing
add_conformance(matrix_plain FAMILIES matrix FLAGS ${plain_matrices} TARGETS gfx942,gfx1201)

add_conformance(default FAMILIES overflow large_tiles)
# On these targets some of the launches take a variant with one warp in each wave.
add_test(NAME conformance/variants/large_tiles
  COMMAND Python3::Interpreter check.py suites/large_tiles --arch gfx90a,gfx942 -j1
          "--compiler='${Python3_EXECUTABLE}' with_variants.py {ptx} {output} '${compiler}' --verify -j1 --offload-arch={arch}"
          "--executor='${simulator}' --arch {arch} --seed 1"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
# With so little LDS, nearly all shared memory lies in the slab.
add_conformance(small_lds FAMILIES memory sync hopper TARGETS gfx942,gfx1100 FLAGS --lds-limit=64 SEEDS 1)
add_conformance(small_lds FAMILIES atomic programs TARGETS gfx1201 FLAGS --lds-limit=64)

# What the remaining flags choose must not change a result either.
add_conformance(matrix_portable FAMILIES matrix TARGETS gfx942 FLAGS --disable=matrix-unit NO_WAIVERS)
add_conformance(plain FAMILIES programs warp TARGETS gfx942,gfx1100
  FLAGS --disable=pointer-recovery,lane-patterns)
add_conformance(O1 FAMILIES programs control TARGETS gfx942,gfx1100 FLAGS -O1)
add_conformance(memory_clause FAMILIES programs TARGETS gfx1100
  FLAGS --schedule=memory-clause --unsafe-fp-atomics)
add_conformance(ilp FAMILIES programs TARGETS gfx90a FLAGS --schedule=ilp --unsafe-fp-atomics)

# The simulator's own check: code that clang compiled as HIP must match the recordings too.
if(ROCM_PATH)
  # In bitonic_sort clang drops the wait before a barrier (docs/llvm-faults.md), which late stores show.
  foreach(part IN ITEMS "programs;^(?!bitonic_sort);--seed=0" "bitonic_sort;^bitonic_sort;--coherent")
    list(GET part 0 name)
    list(GET part 1 cases)
    list(GET part 2 flag)
    add_test(NAME conformance/native/${name}
      COMMAND Python3::Interpreter check.py suites/programs --arch ${six_targets} -j1
              "--match=${cases}" "--compiler=native/native.sh {arch} generate/programs/{name}.cu {output}"
              "--executor='${simulator}' --arch {arch} --no-errata ${flag}"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
  # HIP cannot build the suite's gathers and levels for gfx90a.
  foreach(part IN ITEMS "gfx90a;^(linear|sample|surface)" "gfx1030,gfx1100,gfx1201;.")
    list(GET part 0 targets)
    list(GET part 1 cases)
    add_test(NAME conformance/native/texture/${targets}
      COMMAND Python3::Interpreter check.py suites/texture/portable.ptx --arch ${targets} -j1
              "--match=${cases}" "--compiler=native/native.sh {arch} generate/texture/{name}.cu {output}"
              "--executor='${simulator}' --arch {arch} --no-errata"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(conformance/native/texture/${targets} PROPERTIES
      ENVIRONMENT "ROCM_PATH=${ROCM_PATH}")
  endforeach()
  set_tests_properties(conformance/native/programs conformance/native/bitonic_sort PROPERTIES
    ENVIRONMENT "ROCM_PATH=${ROCM_PATH}" TIMEOUT 3600)
else()
  foreach(name IN ITEMS programs bitonic_sort texture/gfx90a texture/gfx1030,gfx1100,gfx1201)
    add_test(NAME conformance/native/${name} COMMAND "${CMAKE_COMMAND}" -E echo "needs ROCm")
    set_tests_properties(conformance/native/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "needs ROCm")
  endforeach()
endif()

# Batches 1, 16 and 30 are recorded, and show faults of LLVM that the back end avoids.
# Batch 31 has no recording.
foreach(batch 1 16 30 31)
  add_test(NAME conformance/random/${batch}
    COMMAND Python3::Interpreter differential.py --first ${batch} --batches 1 -j1
            "--ptx2hsaco=${compiler}" "--gfxsim=${simulator}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

foreach(first 0 4)
  add_test(NAME conformance/expressions/${first}
    COMMAND Python3::Interpreter expressions.py --first ${first} --batches 4 -j1
            "--ptx2hsaco=${compiler}" "--gfxsim=${simulator}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

foreach(generator control predicates matrix waiting data copies registers tables scalars)
  add_test(NAME conformance/kernels/${generator}
    COMMAND Python3::Interpreter kernels.py --generators ${generator} --seeds 30 --minutes 60 -j1
            "--ptx2hsaco=${compiler}" "--gfxsim=${simulator}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
