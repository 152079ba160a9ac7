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
              --skip not_yet_passing.txt
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600)
  endforeach()
endfunction()

set(concurrent warp sync)
set(others ${all_families})
list(REMOVE_ITEM others ${concurrent})

add_conformance(default FAMILIES ${others})
add_conformance(default FAMILIES ${concurrent} SEEDS 1 2 3)
add_conformance(O0 FAMILIES ${others} FLAGS -O0)
add_conformance(O0 FAMILIES ${concurrent} FLAGS -O0 SEEDS 4)
add_conformance(wave64 FAMILIES ${concurrent} TARGETS gfx1100 FLAGS --wavefront-size=64 SEEDS 1 2)
add_conformance(wave64_O0 FAMILIES ${concurrent} TARGETS gfx1100 FLAGS --wavefront-size=64 -O0)
add_conformance(progress FAMILIES programs control warp FLAGS --independent-progress=on)
