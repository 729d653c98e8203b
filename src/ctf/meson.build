ctf_sources = files(
  'arena.c',
  'catalog.c',
  'cursor.c',
  'decode.c',
  'fields.c',
  'file.c',
  'find.c',
  'foreign.c',
  'merger.c',
  'model.c',
  'origin.c',
  'packet.c',
  'path.c',
  'plan.c',
  'plan_header.c',
  'reader.c',
  'resync.c',
  'scan.c',
  'scratch.c',
  'seek.c',
  'stray.c',
  'table.c',
  'trace.c',
  'unicode.c',
  'unpack.c',
  'value.c',
  'walk.c',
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
  'write/copier.c',
  'write/copies.c',
  'write/describe.c',
  'write/describe_fields.c',
  'write/encode.c',
  'write/folder.c',
  'write/outlet.c',
  'write/spelling.c',
  'api/api.c',
  'api/declaring.c',
  'api/reading.c',
  'api/writing.c',
)
ctf_libraries = [
  dependency('json-c'),
  # Only its headers: unpack.c loads it when there is an archive to read.
  dependency('libarchive').partial_dependency(compile_args: true, includes: true),
  dependency('dl'),
  threads,
]

ctf_lib = static_library(
  'traza-ctf-internal',
  ctf_sources,
  dependencies: [base_dep] + ctf_libraries,
  pic: true,
)
ctf_dep = declare_dependency(link_with: ctf_lib, dependencies: [base_dep] + ctf_libraries)

# The installed library has the same objects, and shows only what include/traza/ctf.h declares.
ctf_objects = [
  ctf_lib.extract_all_objects(recursive: false),
  base_lib.extract_all_objects(recursive: false),
]
ctf_version_script = meson.current_source_dir() / 'api/libtraza-ctf.map'
libtraza_ctf_shared = shared_library(
  'traza-ctf',
  objects: ctf_objects,
  dependencies: ctf_libraries,
  link_args: '-Wl,--version-script=' + ctf_version_script,
  link_depends: ctf_version_script,
  version: meson.project_version(),
  install: true,
)
libtraza_ctf_static = static_library('traza-ctf', objects: ctf_objects, install: true)
