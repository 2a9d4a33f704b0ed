# Writes the linker script that tags every symbol of libgyre.so with the ABI id: a hash of the
# public headers. A module records the tag when it links, so the dynamic loader refuses one that
# was built against other headers before any of its code runs.
#
#   cmake -DHEADERS=<folder> -DOUTPUT=<file> -P WriteAbi.cmake

file(GLOB_RECURSE headers "${HEADERS}/*.hpp")
set(hashes "")
foreach(header IN LISTS headers)
  file(SHA256 "${header}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 id "${hashes}")
string(SUBSTRING "${id}" 0 16 id)
file(WRITE "${OUTPUT}" "GYRE_ABI_${id} { global: *; };\n")
