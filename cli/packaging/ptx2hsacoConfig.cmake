include("${CMAKE_CURRENT_LIST_DIR}/ptx2hsacoTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ptx2hsacoFunctions.cmake")
