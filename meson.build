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

library_only = get_option('library_only') or meson.is_subproject()

# A trace reads the same everywhere only if each step of the reader rounds to a double, as on
# x86-64. The x87 keeps more bits, and other CPUs fuse a multiplication with an addition.
if host_machine.cpu_family() == 'x86' and not library_only
  add_project_arguments('-msse2', '-mfpmath=sse', '-mstackrealign', language: 'c')
elif host_machine.cpu_family() != 'x86_64'
  add_project_arguments('-ffp-contract=off', language: 'c')
endif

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
