base_lib = static_library(
  'traza-base',
  files(
    'error.c',
    'file.c',
    'histogram.c',
    'nearest.c',
    'program.c',
    'results.c',
    'syscall_names.c',
    'text.c',
    'units.c',
    'workers.c',
  ),
  include_directories: includes,
  dependencies: threads,
  pic: true,
  build_by_default: false,
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes)
