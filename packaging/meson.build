# Headers, the service, completion, and the files by which pkg-config and CMake find the libraries.
# Those find the prefix from their own place, so an installed tree can be moved.
install_subdir(
  '../include',
  install_dir: get_option('includedir'),
  strip_directory: true,
  exclude_files: library_only ? ['traza/ctf.h'] : [],
)

libdir = get_option('libdir')
lib_to_prefix = []
foreach _ : libdir.split('/')
  lib_to_prefix += '..'
endforeach
if libdir.startswith('/')
  error('libdir must be inside the prefix')
endif

paths = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': get_option('includedir'),
  'LIBDIR': libdir,
  'LIB_TO_PREFIX': '/'.join(lib_to_prefix),
  # A program finds the library with no LD_LIBRARY_PATH, wherever that is installed.
  'RPATH': get_option('prefix') == '/usr' ? '' : '-Wl,-rpath,${libdir} ',
}

foreach name : library_only ? ['traza'] : ['traza', 'traza-ctf']
  configure_file(
    input: name + '.pc.in',
    output: name + '.pc',
    configuration: paths,
    install_dir: libdir / 'pkgconfig',
  )
endforeach

foreach name : ['traza-config.cmake', 'traza-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: paths,
    install_dir: libdir / 'cmake/traza',
  )
endforeach

if meson.is_subproject()
  meson.override_dependency(
    'traza',
    declare_dependency(
      link_with: get_option('default_library') == 'static' ? libtraza_static : libtraza_shared,
      include_directories: include_directories('../include', is_system: true),
      dependencies: threads,
    ),
  )
endif

if library_only
  subdir_done()
endif

configure_file(
  input: 'traza-flight.service.in',
  output: 'traza-flight.service',
  configuration: {'TRAZA': get_option('prefix') / get_option('bindir') / 'traza'},
  install_dir: 'lib/systemd/system',
)

foreach script, place : {
  'traza.bash': 'bash-completion/completions/traza',
  'traza.fish': 'fish/vendor_completions.d/traza.fish',
  'traza.zsh': 'zsh/site-functions/_traza',
}
  install_data('completion' / script, install_dir: get_option('datadir'), rename: place)
endforeach
