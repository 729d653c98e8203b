# libtraza alone, for a CMake project that takes it in with FetchContent or add_subdirectory().
# Everything else is built with Meson, whose files give the version and the sources here too.
cmake_minimum_required(VERSION 3.14)

# Sets OUT to what the group in PATTERN matches in FILE.
function(_traza_from_meson out file pattern)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(READ "${path}" text)
  if(NOT text MATCHES "${pattern}")
    message(FATAL_ERROR "${path} has nothing like ${pattern}")
  endif()
  set(${out} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# Adds the files of the list NAME, in the meson.build of FOLDER, to the objects.
function(_traza_add_sources folder name)
  _traza_from_meson(list "${folder}/meson.build" "${name} = files\\(([^)]*)\\)")
  string(REGEX MATCHALL "[^']+\\.c" files "${list}")
  list(TRANSFORM files PREPEND "${folder}/")
  target_sources(traza_objects PRIVATE ${files})
endfunction()

_traza_from_meson(version meson.build " version: '([0-9.]+)'")
_traza_from_meson(library_version src/tracer/meson.build " version: '([0-9.]+)'")
project(Traza VERSION ${version} LANGUAGES C)

add_library(traza_objects OBJECT EXCLUDE_FROM_ALL)
_traza_add_sources(src/tracer tracer_sources)
_traza_add_sources(src/pool pool_sources)
_traza_add_sources(src/select select_runtime_sources)
target_include_directories(traza_objects BEFORE PRIVATE include src)
target_compile_definitions(traza_objects PRIVATE
  _GNU_SOURCE _FILE_OFFSET_BITS=64 TRAZA_VERSION_TEXT="${PROJECT_VERSION}")
set_target_properties(traza_objects PROPERTIES
  C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD OFF)
# The project's warnings are for its own code.
target_compile_options(traza_objects PRIVATE -w $<$<CONFIG:>:-O2>)

include(CheckCCompilerFlag)
foreach(flag -fno-plt -mprfchw)
  string(MAKE_C_IDENTIFIER "TRAZA_HAS${flag}" has_flag)
  check_c_compiler_flag(${flag} ${has_flag})
  if(${has_flag})
    target_compile_options(traza_objects PRIVATE ${flag})
  endif()
endforeach()

# The same targets as find_package(Traza) gives. Only one that is used gets built.
add_library(traza_shared SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:traza_objects>)
add_library(traza_static STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:traza_objects>)
add_library(Traza::traza ALIAS traza_shared)
add_library(Traza::traza_static ALIAS traza_static)

foreach(target traza_shared traza_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME traza)
  target_include_directories(${target} SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  target_link_libraries(${target} PRIVATE -pthread)
endforeach()

set(map "${CMAKE_CURRENT_SOURCE_DIR}/src/tracer/libtraza.map")
string(REGEX MATCH "^[0-9]+" soversion "${library_version}")
set_target_properties(traza_shared PROPERTIES
  VERSION ${library_version} SOVERSION ${soversion} LINK_DEPENDS "${map}")
target_link_options(traza_shared PRIVATE
  "LINKER:--version-script=${map}" "LINKER:-z,nodelete" "LINKER:-z,now")
