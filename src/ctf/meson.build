ctf_sources = files(
  'arena.c',
  'model.c',
)
ctf_libraries = [
  dependency('json-c'),
  dependency('libarchive'),
  threads,
]

ctf_lib = static_library(
  'traza-ctf-internal',
  ctf_sources,
  dependencies: [base_dep] + ctf_libraries,
  pic: true,
)
ctf_dep = declare_dependency(link_with: ctf_lib, dependencies: [base_dep] + ctf_libraries)
