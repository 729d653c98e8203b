kernel_sources = files(
  'tracefs.c',
)
kernel_needs = [base_dep, select_dep, symbols_dep, threads, dependency('libtraceevent')]
kernel_lib = static_library('traza-kernel', kernel_sources, dependencies: kernel_needs)
kernel_dep = declare_dependency(link_with: kernel_lib, dependencies: kernel_needs)
