cmake_minimum_required(VERSION 4.4)
project(carts LANGUAGES CXX)

find_package(gyre REQUIRED)
gyre_add_module(carts carts.cpp)
configure_file(gyre.toml gyre.toml COPYONLY)
