cmake_minimum_required(VERSION 3.22)
project(Api LANGUAGES C)

find_package(MGPU 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(api api.c)
set_target_properties(api PROPERTIES C_STANDARD 99)
target_compile_options(api PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(api PRIVATE MGPU::C Threads::Threads)
