# ptx2hsaco_add_code_objects(<name> SOURCES <file>... [ARCHITECTURES <gfx>...] [OPTIONS <flag>...]
#   [CUDA_ARCHITECTURE <number>] [CUDA_OPTIONS <flag>...] [OUTPUT_DIRECTORY <dir>]
#   [LINK] [EMBED] [EXCLUDE_FROM_ALL])
#
# The manual's page on build systems describes it.
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "ptx2hsaco's CMake functions need CMake 3.21 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Adds the rule that makes `ptx` from a CUDA source. It reads the caller's arg_ variables.
function(_ptx2hsaco_compile_cuda source ptx)
  if(CMAKE_CUDA_COMPILER AND NOT PTX2HSACO_CUDA_COMPILER)
    set(PTX2HSACO_CUDA_COMPILER "${CMAKE_CUDA_COMPILER}")
  endif()
  find_program(PTX2HSACO_CUDA_COMPILER NAMES nvcc clang++ clang++-22 PATHS /usr/local/cuda/bin
               DOC "nvcc or clang++, which turns .cu files into PTX for ptx2hsaco")
  if(NOT PTX2HSACO_CUDA_COMPILER)
    message(FATAL_ERROR "${source} needs nvcc or clang++: set PTX2HSACO_CUDA_COMPILER")
  endif()

  cmake_path(GET PTX2HSACO_CUDA_COMPILER FILENAME compiler)
  if(compiler MATCHES "nvcc")
    set(flags -ptx "-arch=compute_${arg_CUDA_ARCHITECTURE}")
    set(relocatable -rdc=true)
  else()
    set(flags -x cuda --cuda-device-only -S -O3 "--cuda-gpu-arch=sm_${arg_CUDA_ARCHITECTURE}")
    set(relocatable -fgpu-rdc)
  endif()
  if(arg_LINK)
    list(APPEND flags ${relocatable})
  endif()
  cmake_path(GET ptx FILENAME name)
  cmake_path(GET ptx PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  # A relative -MT needs no quoting, which nvcc and clang do in different ways.
  cmake_path(RELATIVE_PATH ptx BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE rule)
  string(REPLACE " " "\\ " rule "${rule}")
  add_custom_command(OUTPUT "${ptx}"
    COMMAND "${PTX2HSACO_CUDA_COMPILER}" ${flags} ${arg_CUDA_OPTIONS}
            -MD -MF "${ptx}.d" -MT "${rule}" "${source}" -o "${ptx}"
    DEPENDS "${source}"
    DEPFILE "${ptx}.d"
    COMMENT "Building PTX ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Adds the rule that makes one output from the inputs that follow, and appends it to `outputs`.
function(_ptx2hsaco_compile stem)
  set(output "${arg_OUTPUT_DIRECTORY}/${stem}.hsaco")
  list(JOIN arg_ARCHITECTURES "," architectures)
  set(flags "--offload-arch=${architectures}")
  if(arg_LINK)
    list(APPEND flags --link)
  endif()
  if(arg_EMBED)
    string(APPEND output ".h")
    string(MAKE_C_IDENTIFIER "${stem}_hsaco" symbol)
    list(APPEND flags --emit=header "--symbol=${symbol}")
  endif()
  cmake_path(GET output FILENAME name)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${arg_OUTPUT_DIRECTORY}"
    COMMAND ptx2hsaco::ptx2hsaco ${flags} ${arg_OPTIONS} -o "${output}" -- ${ARGN}
    DEPENDS ptx2hsaco::ptx2hsaco ${ARGN}
    COMMENT "Building AMD code object ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  set(outputs ${outputs} "${output}" PARENT_SCOPE)
endfunction()

function(ptx2hsaco_add_code_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LINK;EMBED;EXCLUDE_FROM_ALL"
    "CUDA_ARCHITECTURE;OUTPUT_DIRECTORY" "SOURCES;ARCHITECTURES;OPTIONS;CUDA_OPTIONS")
  set(context "ptx2hsaco_add_code_objects(${name})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${context}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_SOURCES)
    message(FATAL_ERROR "${context} needs SOURCES")
  endif()
  foreach(default IN ITEMS PTX2HSACO_ARCHITECTURES CMAKE_HIP_ARCHITECTURES)
    if(NOT arg_ARCHITECTURES)
      set(arg_ARCHITECTURES ${${default}})
    endif()
  endforeach()
  if(NOT arg_ARCHITECTURES)
    message(FATAL_ERROR "${context} needs ARCHITECTURES, or the variable PTX2HSACO_ARCHITECTURES")
  endif()
  if(NOT arg_CUDA_ARCHITECTURE)
    set(arg_CUDA_ARCHITECTURE 80)
  endif()
  set(private "${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx2hsaco")
  if(NOT DEFINED arg_OUTPUT_DIRECTORY AND arg_EMBED)
    set(arg_OUTPUT_DIRECTORY "${private}")
  endif()
  get_filename_component(arg_OUTPUT_DIRECTORY "${arg_OUTPUT_DIRECTORY}" ABSOLUTE
                         BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  set(stems "")
  set(inputs "")
  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source STEM LAST_ONLY stem)
    if(stem IN_LIST stems)
      message(FATAL_ERROR "${context}: two sources are named '${stem}'")
    endif()
    list(APPEND stems "${stem}")
    get_source_file_property(input "${source}" LOCATION)
    if(source MATCHES "\\.cu$")
      _ptx2hsaco_compile_cuda("${input}" "${private}/${stem}.ptx")
      set(input "${private}/${stem}.ptx")
    endif()
    list(APPEND inputs "${input}")
    if(NOT arg_LINK)
      _ptx2hsaco_compile("${stem}" "${input}")
    endif()
  endforeach()
  if(arg_LINK)
    _ptx2hsaco_compile("${name}" ${inputs})
  endif()

  if(arg_EMBED)
    add_library("${name}" INTERFACE ${outputs})
    target_include_directories("${name}" INTERFACE "$<BUILD_INTERFACE:${arg_OUTPUT_DIRECTORY}>")
  else()
    add_custom_target("${name}" ALL DEPENDS ${outputs})
  endif()
  set_target_properties("${name}" PROPERTIES
    PTX2HSACO_FILES "${outputs}" EXCLUDE_FROM_ALL "${arg_EXCLUDE_FROM_ALL}")
endfunction()

cmake_policy(POP)
