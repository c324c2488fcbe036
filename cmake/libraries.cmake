# Libraries are linked statically: loading them would take longer than starting a sandbox does.
# A packager may have them shared all the same. static::NAME, for the static programs, never is.
function(redoubt_library name)
  set(suffix a)
  if(REDOUBT_LINK_DYNAMICALLY)
    set(suffix so)
  endif()
  redoubt_import(lib::${name} lib${name}.${suffix} ${ARGN})
endfunction()

function(redoubt_import target file)
  find_library(REDOUBT_FILE_${file} NAMES ${file} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${REDOUBT_FILE_${file}}
                                             INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

foreach(name crypto sodium unistring)
  redoubt_import(static::${name} lib${name}.a)
endforeach()

redoubt_library(crypto)
redoubt_library(ssl lib::crypto)
redoubt_library(unistring)
redoubt_library(idn2 lib::unistring)
redoubt_library(psl lib::idn2)
redoubt_library(sodium)
redoubt_library(z)
redoubt_library(zstd)
redoubt_library(brotlicommon)
redoubt_library(brotlidec lib::brotlicommon)
redoubt_library(nghttp2)
redoubt_library(yaml-cpp)
redoubt_library(sqlite3 m)
redoubt_library(lzma)
redoubt_library(lz4)
redoubt_library(bz2)
# Only its tar reader and writer and four of its filters are linked, which need no more than these.
redoubt_library(archive lib::lz4 lib::lzma lib::bz2 lib::zstd)
find_library(REDOUBT_LIB_seccomp seccomp REQUIRED)

foreach(header archive.h boost/beast/version.hpp dtl/dtl.hpp nlohmann/json.hpp tl/expected.hpp
               toml++/toml.h)
  string(MAKE_C_IDENTIFIER ${header} id)
  find_path(REDOUBT_HEADER_${id} ${header} REQUIRED)
  include_directories(SYSTEM ${REDOUBT_HEADER_${id}})
endforeach()
