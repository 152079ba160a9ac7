find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptx2hsaco ${sources})
target_link_libraries(ptx2hsaco PRIVATE ptx2hsaco_backend CLI11::CLI11)
