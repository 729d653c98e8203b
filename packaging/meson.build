# Headers, and the files by which pkg-config and CMake find the libraries. Each finds the prefix
# from its own place, so an installed tree can be moved.
install_subdir(
  '../include',
  install_dir: get_option('includedir'),
  strip_directory: true,
  exclude_files: get_option('library_only') ? ['traza/ctf.h'] : [],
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

foreach name : get_option('library_only') ? ['traza'] : ['traza', 'traza-ctf']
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
