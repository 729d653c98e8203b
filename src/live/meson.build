subdir('bpf')

live_deps = [analysis_dep, kernel_dep, record_dep]
live_lib = static_library(
  'traza-live',
  files(
    'driver.c',
    'guardian.c',
    'names.c',
    'program.c',
    'stream.c',
    'sums_answer.c',
    'sums_question.c',
    'ways.c',
  ),
  bpf_sources,
  dependencies: live_deps,
)
live_dep = declare_dependency(link_with: live_lib, dependencies: live_deps)
