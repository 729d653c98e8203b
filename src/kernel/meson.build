kernel_sources = files(
  'dynevents.c',
  'dynfile.c',
  'dynprobe.c',
  'dynsearch_kernel.c',
  'dynsearch_user.c',
  'statedump.c',
  'tracefs.c',
)
kernel_needs = [base_dep, select_dep, symbols_dep, threads, dependency('libtraceevent')]
kernel_needs += dependency('libbpf', version: '>=0.8')
kernel_lib = static_library('traza-kernel', kernel_sources, dependencies: kernel_needs)
kernel_dep = declare_dependency(link_with: kernel_lib, dependencies: kernel_needs)
