analysis_lib = static_library(
  'traza-analysis',
  files(
    'answer.c',
    'matcher.c',
    'moment.c',
    'nesting.c',
    'pairs.c',
    'query.c',
    'stats.c',
    'tally.c',
  ),
  dependencies: [ctf_dep, select_dep],
)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: [ctf_dep, select_dep])
