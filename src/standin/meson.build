# The stand-in for liblttng-ust. It links libc alone, and has a copy of libtraza to itself. LTTng's
# headers give the layout of what providers pass.
lttng_headers = dependency('lttng-ust', version: '>=2.13', required: get_option('lttng'))
standin_describe_dep = declare_dependency()
standin_libraries = []
if not lttng_headers.found()
  subdir_done()
endif
lttng_headers = lttng_headers.partial_dependency(compile_args: true, includes: true)

# For traza list, which finds the same descriptors in files.
standin_describe_dep = declare_dependency(
  sources: files('describe.c'),
  compile_args: '-DTRAZA_HAS_STANDIN',
  dependencies: lttng_headers,
)

standin_folder = get_option('libdir') / 'traza' / 'standin'
standin_library = shared_library(
  'traza-standin',
  files(
    'describe.c',
    'messages.c',
    'others.c',
    'probe.c',
    'readers.c',
    'registry.c',
    'stage.c',
  ) + tracer_sources + pool_sources + select_runtime_sources,
  include_directories: includes,
  c_args: cc.get_supported_arguments('-fno-plt', '-mprfchw'),
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'standin.map',
    '-Wl,-z,nodelete',
    '-Wl,-z,now',
  ],
  link_depends: 'standin.map',
  dependencies: [threads, lttng_headers],
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: standin_folder,
)

foreach name : ['lttng-ust', 'lttng-ust-common', 'lttng-ust-tracepoint']
  standin_libraries += shared_library(
    name,
    'alias.c',
    name_suffix: 'so.1',
    link_with: standin_library,
    link_args: '-Wl,--no-as-needed', # Checkers of packages want each library to name libc.
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: standin_folder,
    install_rpath: '$ORIGIN',
  )
endforeach
