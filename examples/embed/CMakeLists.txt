cmake_minimum_required(VERSION 3.22)
project(Embed LANGUAGES CXX)

find_package(MGPU REQUIRED)

add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE MGPU::Interpreter)

add_executable(check_passes check_passes.cpp)
target_link_libraries(check_passes PRIVATE MGPU::Pipeline)
