# Writes the man page from the compiler's --help, so that the two cannot differ.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND "${COMPILER}" --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
if(NOT help MATCHES "Usage:[^\n]*(\n.*)\nExamples:\n(.*)")
  message(FATAL_ERROR "--help has no usage line or no examples")
endif()
set(options "${CMAKE_MATCH_1}")
string(STRIP "${CMAKE_MATCH_2}" examples)
string(REPLACE "\n  " "\n" examples "${examples}")

string(REGEX REPLACE "\n    +" "  " options "${options}")
string(REGEX REPLACE "\n+([A-Z][^\n]*):\n" "\n.SS \"\\1\"\n" options "${options}")
string(REGEX REPLACE "\n  ([^ \n]+( [^ \n]+)?) +" "\n.TP\n.B \\1\n\\\\&" options "${options}")
string(STRIP "${options}" options)
configure_file("${CMAKE_CURRENT_LIST_DIR}/ptx2hsaco.1.in" "${OUTPUT}" @ONLY)
file(TOUCH "${OUTPUT}")
