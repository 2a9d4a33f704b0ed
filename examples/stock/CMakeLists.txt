# A project of its own, as the manual shows it. Gyre's own build does not read this file.
cmake_minimum_required(VERSION 4.4)
project(stock LANGUAGES CXX)

find_package(gyre REQUIRED)
gyre_add_module(stock stock.cpp)
gyre_add_protos(stock stock.proto)
configure_file(gyre.toml gyre.toml COPYONLY)
