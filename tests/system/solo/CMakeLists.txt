cmake_minimum_required(VERSION 3.25)
project(solo LANGUAGES CXX)

find_package(gyre REQUIRED)
gyre_add_executable(solo solo.cpp)
