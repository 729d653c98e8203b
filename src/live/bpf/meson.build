# The BPF program is compiled here and built into traza. Without clang or libbpf, this way declines.
bpf_option = get_option('bpf')
bpf_clang = find_program('clang', required: bpf_option)
bpf_flags = ['-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel', '-mcpu=v3']
# Else clang may enter a loop in its middle, which Linux 6.1 refuses as a "back-edge".
bpf_flags += ['-mllvm', '-disable-block-placement']
bpf_works = bpf_clang.found() and libbpf.found() and run_command(
  bpf_clang, bpf_flags, '-x', 'c', '-c', '/dev/null', '-o', '/dev/null', check: bpf_option.enabled(),
).returncode() == 0

if not bpf_works
  bpf_sources = files('absent.c')
  subdir_done()
endif

# For this target clang does not look where a system keeps asm/types.h.
bpf_multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
bpf_flags += [
  '-O2', '-g', '-Wall', '-Wextra', '-Wno-missing-field-initializers', '-fno-stack-protector',
  '-fdebug-prefix-map=' + meson.project_source_root() + '=.', '-fdebug-compilation-dir=.',
  '-I' + meson.project_source_root() / 'src',
  '-idirafter', libbpf.get_variable('includedir'),
  '-idirafter', '/usr/include' / bpf_multiarch,
]
if get_option('werror')
  bpf_flags += '-Werror'
endif
bpf_object = custom_target(
  input: 'program/main.bpf.c',
  output: 'main.bpf.o',
  depfile: 'main.bpf.d',
  command: [bpf_clang, bpf_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
bpf_sources = files(
  'events.c',
  'filter.c',
  'hooks.c',
  'install.c',
  'loader.c',
  'machine.c',
  'plan.c',
  'read.c',
  'record.c',
  'session.c',
  'way.c',
)
bpf_sources += custom_target(
  input: bpf_object,
  output: 'object.inc',
  command: [find_program('program/embed'), '@INPUT@', '@OUTPUT@'],
)
