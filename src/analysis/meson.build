analysis_lib = static_library(
  'traza-analysis',
  files(
    'answer.c',
    'cycles.c',
    'deadlocks.c',
    'lock_fields.c',
    'lock_names.c',
    'lock_naming.c',
    'lock_statement.c',
    'locks.c',
    'matcher.c',
    'moment.c',
    'nesting.c',
    'pairs.c',
    'query.c',
    'stack.c',
    'stats.c',
    'tally.c',
  ),
  dependencies: [ctf_dep, select_dep, symbols_dep],
)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: [ctf_dep, select_dep, symbols_dep])
