# The lock library, which record --locks preloads. It links libc alone, and has a copy of libtraza
# to itself, so that a program's own is left as it is.
locks_library = 'libtraza-locks.so'
locks_folder = get_option('libdir') / 'traza'
locks_from_bin = ''
foreach _ : get_option('bindir').split('/')
  locks_from_bin += '../'
endforeach
locks_from_bin += locks_folder
locks_sources = files(
  'blame.c',
  'call.c',
  'cfi.c',
  'condition.c',
  'directory.c',
  'holds.c',
  'intern.c',
  'modules.c',
  'mutex.c',
  'order.c',
  'program.c',
  'real.c',
  'records.c',
  'rwlock.c',
  'self.c',
  'semaphore.c',
  'spinlock.c',
  'starts.c',
  'states.c',
  'strings.c',
  'unwind.c',
  'wait.c',
)
if not cc.has_header_symbol('pthread.h', 'pthread_cond_clockwait', args: '-D_GNU_SOURCE')
  subdir_done()
endif

# Where glibc has condition variables from before 2.3.2, and their version.
old_glibc = {
  'mips': 'GLIBC_2.0',
  'mips64': 'GLIBC_2.0',
  'ppc': 'GLIBC_2.0',
  's390x': 'GLIBC_2.2',
  'sparc64': 'GLIBC_2.2',
  'x86': 'GLIBC_2.0',
  'x86_64': 'GLIBC_2.2.5',
}
if host_machine.endian() == 'big'
  old_glibc += {'ppc64': 'GLIBC_2.3'}
endif

# Each build's name, its CPU, its flags, and what the loader's $LIB may be in programs of its kind.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
locks_builds = [
  [
    'traza-locks',
    host_machine.cpu_family(),
    [],
    (cc.sizeof('void *') == 8 ? ['lib64'] : []) + (multiarch == '' ? [] : ['lib' / multiarch]),
  ],
]
if host_machine.cpu_family() == 'x86_64' and cc.links(
  '#include <errno.h>\nint main(void) { return errno; }',
  args: '-m32',
  name: '32-bit programs',
)
  locks_builds += [['traza-locks32', 'x86', ['-m32'], ['lib32', 'lib/i386-linux-gnu']]]
endif

foreach build : locks_builds
  old = old_glibc.get(build[1], '')
  shared_library(
    build[0],
    locks_sources + tracer_sources + pool_sources + select_runtime_sources,
    include_directories: includes,
    c_args: build[2] + cc.get_supported_arguments('-fno-plt', '-fno-tree-slp-vectorize', '-mprfchw') + [
      '-fasynchronous-unwind-tables',
      '-U_TIME_BITS',
      '-Wno-psabi',
      old == '' ? [] : '-DTRAZA_OLD_GLIBC="@0@"'.format(old),
    ],
    link_args: build[2] + [
      '-Wl,--version-script=' + meson.current_source_dir() / 'locks.map',
      '-Wl,-z,nodelete',
      '-Wl,-z,now',
    ],
    link_depends: 'locks.map',
    dependencies: [threads, cc.find_library('dl', required: false)],
    override_options: ['b_sanitize=none', 'b_lto=false'],
    install: true,
    install_dir: locks_folder,
  )

  # LD_PRELOAD names by-class/$LIB/, so that each program gets the library of its own class.
  foreach place : build[3]
    up = '../'
    foreach _ : place.split('/')
      up += '../'
    endforeach
    link = 'by-class' / place / locks_library
    target = up + 'lib' + build[0] + '.so'
    install_symlink(
      locks_library,
      install_dir: locks_folder / 'by-class' / place,
      pointing_to: target,
    )
    run_command(
      'sh',
      '-c',
      'mkdir -p "${1%/*}" && ln -sf "$2" "$1"',
      'sh',
      meson.current_build_dir() / link,
      target,
      check: true,
    )
  endforeach
endforeach
