ctf_sources = files(
  'arena.c',
  'model.c',
  'table.c',
  'metadata/choices.c',
  'metadata/ctf2_fields.c',
  'metadata/ctf2_fragments.c',
  'metadata/ctf2_json.c',
  'metadata/draft.c',
  'metadata/expand.c',
  'metadata/framing.c',
  'metadata/locate.c',
  'metadata/resolve.c',
  'metadata/roles.c',
  'metadata/tsdl_blocks.c',
  'metadata/tsdl_lexer.c',
  'metadata/tsdl_names.c',
  'metadata/tsdl_scalars.c',
  'metadata/tsdl_types.c',
  'metadata/tsdl_values.c',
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
