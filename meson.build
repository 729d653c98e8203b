project(
  'traza',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=gnu11',
    'debug=true',
    'libdir=lib',
    'optimization=2',
    'warning_level=2',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DTRAZA_VERSION_TEXT="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wno-missing-field-initializers', # Rows of tables leave out their trailing zeros.
  language: 'c',
)
includes = include_directories('include', 'src')
threads = dependency('threads')

# A folder may use only the folders before it.
subdir('src/base')
subdir('src/select')
subdir('src/pool')
subdir('src/tracer')
subdir('packaging')

# Up to here is libtraza, which needs nothing but libc. A subproject is no more than that.
if library_only
  subdir_done()
endif

subdir('src/preload')
subdir('src/standin')
subdir('src/ctf')
subdir('src/symbols')
subdir('src/kernel')
subdir('src/control')
subdir('src/record')
subdir('src/analysis')
subdir('src/live')
subdir('src/output')
subdir('src/gdb')
subdir('web')
subdir('src/view')
subdir('src/ltt') # a part of the next
subdir('src/cli')

subdir('examples')
subdir('tests/fuzz')
subdir('tests/unit')
subdir('examples/demo')
