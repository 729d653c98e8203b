kernel_sources = files(
  'compat.c',
  'dialect.c',
  'dynevents.c',
  'dynfile.c',
  'dynprobe.c',
  'dynsearch_kernel.c',
  'dynsearch_user.c',
  'instance.c',
  'kevent.c',
  'kfield.c',
  'page.c',
  'plan/convert.c',
  'plan/enable.c',
  'plan/filenames.c',
  'plan/filter.c',
  'plan/formula.c',
  'plan/gather.c',
  'plan/plan.c',
  'plan/translate.c',
  'statedump.c',
  'tracefs.c',
  'tracepoints.c',
)
kernel_needs = [base_dep, select_dep, symbols_dep, threads, dependency('libtraceevent')]
libbpf = dependency('libbpf', version: '>=1.0', required: get_option('bpf'))
kernel_needs += libbpf
kernel_sources += files(libbpf.found() ? 'dyntypes.c' : 'dyntypes_absent.c')
kernel_lib = static_library('traza-kernel', kernel_sources, dependencies: kernel_needs)
kernel_dep = declare_dependency(link_with: kernel_lib, dependencies: kernel_needs)
