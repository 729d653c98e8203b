libelf = dependency('libelf')
# Only its headers: libdw.c loads it when it is needed.
libdw = [
  dependency('libdw').partial_dependency(compile_args: true, includes: true),
  dependency('dl'),
  threads,
]
symbols_lib = static_library(
  'traza-symbols',
  files(
    'image.c',
    'libdw.c',
    'libraries.c',
    'lines.c',
    'probes.c',
    'sites.c',
  ),
  dependencies: [base_dep, pool_dep, libdw, libelf],
)
symbols_dep = declare_dependency(link_with: symbols_lib, dependencies: [pool_dep, libdw, libelf])
