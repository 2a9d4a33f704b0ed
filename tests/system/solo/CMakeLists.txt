cmake_minimum_required(VERSION 4.4)
project(solo LANGUAGES CXX)

find_package(gyre REQUIRED)
gyre_add_executable(solo solo.cpp)
