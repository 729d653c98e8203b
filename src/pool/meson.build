# Built into libtraza and into the command alike.
pool_sources = files(
  'class.c',
  'folder.c',
  'identity.c',
  'packed.c',
  'pool.c',
  'site.c',
  'sums.c',
)
pool_lib = static_library(
  'traza-pool',
  pool_sources,
  include_directories: includes,
  build_by_default: false,
)
pool_dep = declare_dependency(link_with: pool_lib, include_directories: includes)
