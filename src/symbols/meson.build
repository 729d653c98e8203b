libelf = dependency('libelf')
symbols_lib = static_library(
  'traza-symbols',
  files('image.c', 'libraries.c', 'sites.c'),
  dependencies: [base_dep, pool_dep, libelf],
)
symbols_dep = declare_dependency(link_with: symbols_lib, dependencies: [pool_dep, libelf])
