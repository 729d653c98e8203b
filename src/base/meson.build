base_lib = static_library(
  'traza-base',
  files(
    'error.c',
    'file.c',
    'nearest.c',
    'text.c',
    'units.c',
  ),
  include_directories: includes,
  pic: true,
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes)
