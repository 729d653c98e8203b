# libtraza, which runs inside the traced program and links libc alone.
tracer_sources = files(
  'attachment.c',
  'claim.c',
  'class.c',
  'emit.c',
  'guard.c',
  'half.c',
  'load.c',
  'member.c',
  'opened.c',
  'operands.c',
  'payload.c',
  'printf.c',
  'process.c',
  'publish.c',
  'resolve.c',
  'role.c',
  'seat.c',
  'spread.c',
  'store.c',
  'sums.c',
  'tables.c',
  'thread.c',
  'trigger.c',
  'writer.c',
)

libtraza_static = static_library(
  'traza',
  tracer_sources + pool_sources + select_runtime_sources,
  include_directories: includes,
  c_args: cc.get_supported_arguments('-fno-plt', '-mprfchw'),
  pic: true,
  install: true,
)

# It is never unloaded, and never binds a symbol in a signal handler.
libtraza_shared = shared_library(
  'traza',
  objects: libtraza_static.extract_all_objects(recursive: false),
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'libtraza.map',
    '-Wl,-z,nodelete',
    '-Wl,-z,now',
  ],
  link_depends: 'libtraza.map',
  dependencies: threads,
  version: '1.0.0',
  install: true,
)
libtraza_dep = declare_dependency(
  link_with: libtraza_shared,
  include_directories: include_directories('../../include'),
)
